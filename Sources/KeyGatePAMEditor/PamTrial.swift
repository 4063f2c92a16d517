import CPAM
import Glibc
import KeyGateOS
import KeyGatePAMService
import KeyGateProcess
import KeyGateProof

/// A real authentication through libpam, the installed module and the service, on a stack of its
/// own. `keygate pam enable` passes one before it makes anything depend on them.
package final class PamTrial {
  private typealias Start =
    @convention(c) (
      UnsafePointer<CChar>, UnsafePointer<CChar>, UnsafePointer<keygate_pam_conv>,
      UnsafePointer<CChar>, UnsafeMutablePointer<OpaquePointer?>
    ) -> Int32
  private typealias SetItem = @convention(c) (OpaquePointer?, Int32, UnsafePointer<CChar>) -> Int32
  private typealias Call = @convention(c) (OpaquePointer?, Int32) -> Int32

  // From <security/_pam_types.h>.
  private static let success: Int32 = 0
  private static let conversationError: Int32 = 19
  private static let moduleUnknown: Int32 = 28
  private static let hiddenPrompt: Int32 = 1
  private static let errorMessage: Int32 = 3
  private static let remoteHostItem: Int32 = 4

  private let show: (String) -> Void
  private let askPIN: (PINRequest) throws -> SecretBytes
  private var complaint: String?
  private var promptFailure: (any Error)?
  package private(set) var hasAskedForPIN = false

  package init(
    show: @escaping (String) -> Void, askPIN: @escaping (PINRequest) throws -> SecretBytes
  ) {
    self.show = show
    self.askPIN = askPIN
  }

  /// Returns only if `account` passed under the mode's policy, and for a remote mode with a remote key.
  package func run(for account: Account, in mode: PamMode) throws {
    let status = try withStack(mode) {
      try authenticate(account, folder: $0, service: $1, isRemote: mode.isRemote)
    }
    if let promptFailure { throw promptFailure }
    guard status != Self.moduleUnknown else {
      throw KeyGateError(
        .notFound, "libpam cannot load \(PamMode.module), so nothing was changed.",
        hint: "Install KeyGate's package, or run `sudo make install`.")
    }
    guard status == Self.success else {
      throw KeyGateError(
        .systemFailure,
        "The trial authentication failed, so nothing was changed. \(complaint ?? "PAM returned \(status).")",
        hint:
          "Try again\(mode.isRemote ? "" : " at this machine"), with a key that `sudo keygate list --system` shows."
      )
    }
  }

  private func withStack(
    _ mode: PamMode, _ body: (_ folder: String, _ service: String) throws -> Int32
  ) throws -> Int32 {
    let folder = try makeTemporaryFolder(named: "keygate-trial", in: "/run")
    let file = PrivateFile(folder: PrivateFolder(path: folder), name: "keygate-setup")
    defer {
      unlink(file.path)
      rmdir(folder)
    }
    // `second_factor` leaves Ctrl-C to this program.
    let remote = mode.isRemote ? " remote" : ""
    let line =
      "auth required \(PamMode.module) policy=\(mode.policy.rawValue) second_factor\(remote)\n"
    try Array(line.utf8).withUnsafeBytes { try file.replace(with: $0) }
    return try body(folder, file.name)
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
        // The module sends one message at a time.
        guard count == 1, let message = messages?.pointee?.pointee else {
          return PamTrial.conversationError
        }
        return Unmanaged<PamTrial>.fromOpaque(context!).takeUnretainedValue().answer(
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

  /// The person was shown the prompt, however fast an askpass program answers it. The service
  /// is told so by the pause, and by a yes if it asks again.
  private func pin(for request: PINRequest) throws -> SecretBytes {
    guard !hasAskedForPIN else { return SecretBytes("yes") }
    hasAskedForPIN = true
    defer { usleep(UInt32(PINScreening.readingTime.seconds * 1e6)) }
    return try askPIN(request)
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
    switch message.style {
    case Self.hiddenPrompt:
      // The service never asks a key that has fewer tries.
      let request = PINRequest(keyName: "the security key", triesLeft: 3)
      do { reply?.pointee.text = try pin(for: request).withCString { strdup($0) } } catch {
        promptFailure = error
      }
    case Self.errorMessage: complaint = text
    default: show(text)
    }
    return Self.success
  }
}
