import Glibc
import KeyGateFIDO
import KeyGateModel
import KeyGateOS

/// An open grace window: a time in which a terminal's commands need no touch.
public struct GraceWindow: Equatable, Sendable {
  /// The key whose approval opened it.
  public let keyName: String
  /// The strongest policy that it covers.
  public let strength: Policy
  public let timeLeft: Duration
}

/// The remembered approvals of one person, one for each terminal session. Where there is no
/// terminal, `requester` is the process that a window is tied to.
package struct GraceWindows: Sendable {
  private static let ticketPrefix = "grace-"

  let runtimeFolder: String?
  let settings: Settings
  let keys: KeyStore
  let attempts: AttemptLedger
  let source: any AuthenticatorSource
  let waitLimit: WaitLimit
  let now: Engine.Clock

  /// Throws unless a window could be opened, so that finding out costs no touch.
  package func checkIsPossible(for requester: pid_t) throws {
    _ = try ticketFile(for: requester).file.folder.create()
  }

  /// Opens a window for this terminal session. Nil `length` means the `grace` setting's.
  package func open(after approval: Approval, length: Duration?, for requester: pid_t) throws {
    let (file, binding) = try ticketFile(for: requester)
    let ticket = GraceTicket(
      binding: binding, opened: now(), seconds: (length ?? settings.grace).seconds,
      isFromSetting: length == nil, key: approval.keyID, plug: approval.plugID,
      strength: approval.strength, epoch: try attempts.load().attempts.graceEpoch)
    try file.folder.locked(within: waitLimit) { try DocumentFile(file).save(ticket) }
  }

  /// This terminal session's window, if every condition of it still holds.
  package func window(for requester: pid_t) -> GraceWindow? {
    guard let (file, binding) = try? ticketFile(for: requester),
      let ticket = try? DocumentFile<GraceTicket>(file).load(),
      ticket.binding == binding,
      let left = ticket.timeLeft(at: now(), under: settings),
      (try? attempts.load().attempts.allowsWindow(from: ticket.epoch)) == true,
      let key = try? keys.load().keys.first(where: { $0.id == ticket.key }),
      source.attachedKeys().contains(where: { $0.plugID == ticket.plug })
    else { return nil }
    return GraceWindow(keyName: key.name.escaped, strength: ticket.strength, timeLeft: left)
  }

  /// A permit if a window covers `request`, which is then logged. Secrets always need the key.
  package func admit(_ request: Request, loggingTo log: AuditLog) throws -> Permit? {
    guard case .run(_, secrets: []) = request.action,
      let window = window(for: request.requester.process), window.strength >= request.policy
    else { return nil }
    try log.record(.grace, key: window.keyName, request: request)
    return Permit(window)
  }

  /// Ends every window of this user's, on every terminal.
  package func endAll() throws {
    if let path = runtimeFolder, try PrivateFolder(path: path).open() != nil {
      let folder = PrivateFolder(path: path)
      try folder.locked(within: waitLimit) {
        for name in namesInFolder(path) where name.hasPrefix(Self.ticketPrefix) {
          try PrivateFile(folder: folder, name: name).remove()
        }
      }
    }
    // This reaches the tickets in a runtime folder that this process does not know of.
    if try attempts.exists { try attempts.update { $0.attempts.endGraceWindows() } }
  }

  private func ticketFile(for requester: pid_t) throws
    -> (file: PrivateFile, binding: SessionBinding)
  {
    var status = stat()
    guard let runtime = runtimeFolder,
      stat(String(runtime.dropLast("/keygate".count)), &status) == 0,
      status.st_uid == geteuid(), status.st_mode & 0o022 == 0
    else {
      throw KeyGateError(
        .invalidSettings, "A grace window needs a runtime folder that only you can change.",
        hint: "Set XDG_RUNTIME_DIR to one, as logging in usually does.")
    }
    guard let binding = SessionBinding.current(for: requester) else {
      throw KeyGateError(
        .invalidInput, "There is no terminal or parent process to tie a grace window to.",
        hint: "Run this from a shell or a script.")
    }
    let name = "\(Self.ticketPrefix)\(binding.anchor).json"
    return (PrivateFile(folder: PrivateFolder(path: runtime), name: name), binding)
  }
}
