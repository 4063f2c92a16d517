import CLinux
import Glibc
import KeyGateOS
import KeyGateProcess
import KeyGateProof

/// The desktop's clipboard, through wl-copy or xclip. Each call blocks, and gives such a
/// program five seconds to answer.
public struct Clipboard: Sendable {
  /// How long `keygate secret get --copy` leaves a value there.
  public static let usualTime = Duration.seconds(45)

  private static let limit = WaitLimit(timeout: .seconds(5))

  /// Whether clipboard managers are told to leave the value out of their history.
  public let marksAsSensitive: Bool
  /// Whether the program keeps the value in a file on a disk, while it is on the clipboard.
  /// wl-copy does before version 2.3, unless `/tmp` is in memory.
  public let usesDisk: Bool
  private let copyCommand: [String]
  private let pasteCommand: [String]

  /// Chooses the program that suits this desktop, and throws if there is none.
  public init() throws(KeyGateError) {
    let candidates = [Self.wayland, Self.x11].compactMap { $0 }
    guard let chosen = candidates.first(where: { !$0.usesDisk }) ?? candidates.first else {
      let hasDesktop = (variable("WAYLAND_DISPLAY") ?? variable("DISPLAY")) != nil
      let package = variable("WAYLAND_DISPLAY") == nil ? "xclip" : "wl-clipboard"
      throw KeyGateError(
        .serviceUnavailable,
        hasDesktop
          ? "No program for the clipboard is installed."
          : "There is no clipboard here, since neither WAYLAND_DISPLAY nor DISPLAY is set.",
        hint: hasDesktop ? "Install \(package)." : "Run it on your desktop, or leave out --copy.")
    }
    self = chosen
  }

  private init(copy: [String], paste: [String], marksAsSensitive: Bool, usesDisk: Bool) {
    copyCommand = copy
    pasteCommand = paste
    self.marksAsSensitive = marksAsSensitive
    self.usesDisk = usesDisk
  }

  /// Puts `value` on the clipboard, where it stays after this process has ended.
  public func copy(_ value: SecretBytes) throws(KeyGateError) {
    do { try runCopyCommand(on: value) } catch { throw KeyGateError(error) }
  }

  /// Empties the clipboard, unless it holds something other than `value`.
  /// - Returns: Whether it was emptied.
  @discardableResult
  public func clear(ifHolding value: SecretBytes) throws(KeyGateError) -> Bool {
    guard mayHold(value) else { return false }
    // Some desktops put the last value back on a clipboard that has no owner.
    try copy(SecretBytes())
    return true
  }

  /// True too if that cannot be told, since a secret must not stay for want of an answer.
  private func mayHold(_ value: SecretBytes) -> Bool {
    var paste = Subprocess(Array(pasteCommand[0].utf8), Array(pasteCommand.dropFirst()))
    paste.outputLimit = value.count + 4096
    do {
      // It prints nothing for an empty clipboard, or for one with no text.
      return try paste.run(within: Self.limit).output.matches(value)
    } catch { return error as? SystemError != SystemError(EFBIG) }
  }

  /// The program leaves a child to serve the value, so a pipe from it would never close.
  private func runCopyCommand(on value: SecretBytes) throws {
    let input = try Descriptor.inMemory(named: "keygate-secret")
    let complaints = try Descriptor.inMemory(named: "keygate-clipboard")
    try value.withUnsafeBytes { try writeAll($0, to: input.raw) }
    lseek(input.raw, 0, SEEK_SET)
    var spawn = Spawn(Array(copyCommand[0].utf8), arguments: copyCommand.map { Array($0.utf8) })
    let folder = (try? memoryFolder()).map { ["TMPDIR": $0] } ?? [:]
    spawn.environment = Subprocess.environment(with: folder)
    spawn.descriptors = [input, complaints, complaints]
    spawn.leadsProcessGroup = true
    let child = try spawn.start()
    var status: Int32 = -1
    if try !Self.limit.retry({ try systemCall { waitpid(child, &status, WNOHANG) } != 0 }) {
      kill(-child, SIGKILL)
      waitpid(child, nil, 0)
    }
    guard status != 0 else { return }
    lseek(complaints.raw, 0, SEEK_SET)
    let complaint = textLines(of: (try? complaints.readAll(limit: 4096)) ?? []).first ?? ""
    throw KeyGateError(
      .serviceUnavailable, "\(copyCommand[0]) could not reach the clipboard. \(complaint)",
      hint: "Run it on your desktop, or leave out --copy.")
  }

  private static var wayland: Clipboard? {
    guard variable("WAYLAND_DISPLAY") != nil, let copy = path(of: "wl-copy"),
      let paste = path(of: "wl-paste")
    else { return nil }
    // Version 2.3 brought both this flag and respect for TMPDIR.
    let help = try? Subprocess(Array(copy.utf8), ["--help"]).run(within: limit)
    let isRecent = help?.output.unprotectedText.contains("--sensitive") == true
    return Clipboard(
      copy: [copy, "--type", "text/plain"] + (isRecent ? ["--sensitive"] : []),
      paste: [paste, "--no-newline", "--type", "text"], marksAsSensitive: isRecent,
      usesDisk: isRecent ? (try? memoryFolder()) == nil : !isInMemory("/tmp"))
  }

  /// xclip offers a value under one type only, so it cannot add the mark.
  private static var x11: Clipboard? {
    guard variable("DISPLAY") != nil, let xclip = path(of: "xclip") else { return nil }
    let command = [xclip, "-selection", "clipboard"]
    return Clipboard(
      copy: command + ["-in"], paste: command + ["-out"], marksAsSensitive: false, usesDisk: false)
  }

  private static func path(of program: String) -> String? {
    ProgramSearch.helper(program).map { String(decoding: $0, as: UTF8.self) }
  }
}
