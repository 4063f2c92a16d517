import Glibc
import KeyGateModel
import KeyGateOS

/// An open grace window.
package struct GraceWindow: Sendable {
  package let keyName: String
  package let strength: Policy
  package let timeLeft: Duration
}

extension Gate {
  private static let ticketPrefix = "grace-"

  /// Throws unless a window could be opened, so that finding out costs no touch.
  package func checkGraceIsPossible() throws { _ = try ticketFile().file.folder.create() }

  /// Opens a window for this terminal session. Nil `length` means the `grace` setting's.
  package func openGraceWindow(after approval: Approval, for length: Duration?) throws {
    let (file, binding) = try ticketFile()
    let ticket = GraceTicket(
      binding: binding, opened: now(), seconds: (length ?? settings.grace).seconds,
      isFromSetting: length == nil, key: approval.keyID, plug: approval.plugID,
      strength: approval.strength, epoch: try loadLedger().attempts.graceEpoch)
    try file.folder.locked(within: waitLimit) { try file.save(ticket) }
  }

  /// This terminal session's window, if every condition of it still holds.
  package func graceWindow() -> GraceWindow? {
    guard let (file, binding) = try? ticketFile(), let ticket = try? file.load(GraceTicket.self),
      ticket.binding == binding, let left = ticket.timeLeft(at: now(), under: settings),
      (try? loadLedger().attempts.allowsWindow(from: ticket.epoch)) == true,
      let key = try? loadKeyring().keys.first(where: { $0.id == ticket.key }),
      source.attachedKeys().contains(where: { $0.plugID == ticket.plug })
    else { return nil }
    return GraceWindow(keyName: key.name.escaped, strength: ticket.strength, timeLeft: left)
  }

  /// A permit if a window covers `request`, which is then logged. Secrets always need the key.
  package func admitByGrace(_ request: Request) throws -> Permit? {
    guard request.secrets.isEmpty, let window = graceWindow(), window.strength >= request.policy
    else { return nil }
    try log(.grace, key: window.keyName, request: request)
    return Permit(window)
  }

  /// Ends every window of this user's, on every terminal.
  package func lock() throws {
    if let path = locations.runtime, try PrivateFolder(path: path).open() != nil {
      let folder = PrivateFolder(path: path)
      try folder.locked(within: waitLimit) {
        for name in namesInFolder(path) where name.hasPrefix(Self.ticketPrefix) {
          try PrivateFile(folder: folder, name: name).remove()
        }
      }
    }
    // This reaches the tickets in a runtime folder that this process does not know of.
    if try locations.ledger.open() != nil { try updateLedger { $0.attempts.endGraceWindows() } }
  }

  private func ticketFile() throws -> (file: PrivateFile, binding: SessionBinding) {
    var status = stat()
    guard let runtime = locations.runtime,
      stat(String(runtime.dropLast("/keygate".count)), &status) == 0,
      status.st_uid == geteuid(), status.st_mode & 0o022 == 0
    else {
      throw KeyGateError(
        .invalidSettings, "A grace window needs a runtime folder that only you can change.",
        hint: "Set XDG_RUNTIME_DIR to one, as logging in usually does.")
    }
    guard let binding = SessionBinding.current() else {
      throw KeyGateError(
        .invalidInput, "There is no terminal or parent process to tie a grace window to.",
        hint: "Run this from a shell or a script.")
    }
    let name = "\(Self.ticketPrefix)\(binding.anchor).json"
    return (PrivateFile(folder: PrivateFolder(path: runtime), name: name), binding)
  }
}
