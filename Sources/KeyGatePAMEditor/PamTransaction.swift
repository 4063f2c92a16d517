import CPAM
import Glibc
import KeyGateOS
import KeyGateProcess
import KeyGateProof

/// One authentication through the real libpam, on a stack of its own that no other program reads.
final class PamTransaction {
  /// What a module says.
  enum Message {
    case hiddenPrompt
    case error(String)
    case info(String)
  }

  private typealias Start =
    @convention(c) (
      UnsafePointer<CChar>, UnsafePointer<CChar>, UnsafePointer<keygate_pam_conv>,
      UnsafePointer<CChar>, UnsafeMutablePointer<OpaquePointer?>
    ) -> Int32
  private typealias SetItem = @convention(c) (OpaquePointer?, Int32, UnsafePointer<CChar>) -> Int32
  private typealias Call = @convention(c) (OpaquePointer?, Int32) -> Int32

  // From <security/_pam_types.h>.
  static let success: Int32 = 0
  private static let conversationError: Int32 = 19
  static let moduleUnknown: Int32 = 28
  private static let hiddenPrompt: Int32 = 1
  private static let errorMessage: Int32 = 3
  private static let remoteHostItem: Int32 = 4

  /// It returns the reply to a prompt, if there is one.
  private let converse: (Message) -> SecretBytes?

  init(converse: @escaping (Message) -> SecretBytes?) { self.converse = converse }

  /// Returns the status of pam_authenticate(3).
  func authenticate(_ account: Account, by stack: [UInt8], isRemote: Bool = false) throws -> Int32 {
    let folder = try makeTemporaryFolder(named: "keygate-trial", in: "/run")
    let file = PrivateFile(folder: PrivateFolder(path: folder), name: "keygate-setup")
    defer {
      unlink(file.path)
      rmdir(folder)
    }
    try stack.withUnsafeBytes { try file.replace(with: $0) }
    return try authenticate(account, folder: folder, service: file.name, isRemote: isRemote)
  }

  private func authenticate(_ account: Account, folder: String, service: String, isRemote: Bool)
    throws -> Int32
  {
    guard let pam = SharedLibrary("libpam.so.0"),
      let start = pam.function("pam_start_confdir", as: Start.self),
      let authenticate = pam.function("pam_authenticate", as: Call.self),
      let setItem = pam.function("pam_set_item", as: SetItem.self),
      let end = pam.function("pam_end", as: Call.self)
    else {
      throw KeyGateError(
        .notFound, "This needs Linux-PAM 1.4 or later.",
        hint: "Upgrade it, or edit the stack by hand as pam_keygate(8) shows.")
    }
    var conversation = keygate_pam_conv(
      converse: { count, messages, replies, context in
        // The modules in question send one message at a time.
        guard count == 1, let message = messages?.pointee?.pointee else {
          return PamTransaction.conversationError
        }
        return Unmanaged<PamTransaction>.fromOpaque(context!).takeUnretainedValue().answer(
          message, into: replies!)
      }, context: Unmanaged.passUnretained(self).toOpaque())
    var handle: OpaquePointer?
    var status = start(service, account.name, &conversation, folder, &handle)
    guard status == Self.success else { return status }
    // That keeps a key at this machine from passing in the remote key's place.
    if isRemote { status = setItem(handle, Self.remoteHostItem, "ssh") }
    if status == Self.success { status = authenticate(handle, 0) }
    _ = end(handle, status)
    return status
  }

  private func answer(
    _ message: keygate_pam_message,
    into replies: UnsafeMutablePointer<UnsafeMutablePointer<keygate_pam_response>?>
  ) -> Int32 {
    // libpam frees the reply, and the module wipes and frees its text.
    let reply = calloc(1, MemoryLayout<keygate_pam_response>.stride)?
      .assumingMemoryBound(to: keygate_pam_response.self)
    replies.pointee = reply
    let text = String(cString: message.text)
    let said: Message =
      switch message.style {
      case Self.hiddenPrompt: .hiddenPrompt
      case Self.errorMessage: .error(text)
      default: .info(text)
      }
    reply?.pointee.text = converse(said).flatMap { $0.withCString { strdup($0) } }
    return Self.success
  }
}
