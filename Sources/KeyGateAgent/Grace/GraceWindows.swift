import Glibc
import KeyGateKeys
import KeyGateOS
import KeyGateOpenSSH
import KeyGateProcess
import KeyGateProof
import KeyGateStore

/// An open grace window: a time in which a terminal's commands need no touch.
public struct GraceWindow: Equatable, Sendable {
  /// The key whose approval opened it.
  public let keyName: String
  /// The strongest policy that it covers.
  public let strength: Policy
  public let timeLeft: Duration
}

/// The remembered approvals of one person. Where there is no terminal, `requester` is the process
/// that a window is tied to.
package struct GraceWindows: Sendable {
  private static let ticketPrefix = "grace-"

  let engine: Engine

  /// Throws unless a window could be opened, so that finding out costs no touch.
  package func checkIsPossible(for requester: pid_t) throws {
    _ = try engine.locations.runtimeFolder().create()
    _ = try Self.binding(for: requester)
  }

  /// Opens a window for this terminal session. Nil `length` means the `grace` setting's.
  package func open(
    after approval: Approval, length: Duration?, for requester: pid_t, watchedBy watcher: pid_t?
  ) throws {
    let folder = try engine.locations.runtimeFolder()
    let binding = try Self.binding(for: requester)
    var ticket = try ticket(after: approval, length: length, for: requester)
    ticket.watcher = watcher.flatMap(ProcessIdentity.init(of:))
    let file = PrivateFile(folder: folder, name: "\(Self.ticketPrefix)\(binding.anchor).json")
    try folder.locked(within: engine.waitLimit) {
      // Each request reads every ticket, so those of programs that have ended must not pile up.
      for old in ticketFiles(in: folder)
      where (try? DocumentFile<GraceTicket>(old).load())?.binding?.isAlive == false {
        try old.remove()
      }
      try DocumentFile(file).save(ticket)
    }
  }

  /// A ticket that is not stored, and with no `requester` is tied to no process.
  /// It ends for every reason that a window does.
  package func ticket(after approval: Approval, length: Duration?, for requester: pid_t?)
    throws -> GraceTicket
  {
    try ticket(after: approval, length: length, boundTo: requester.map(Self.binding))
  }

  /// A ticket for this process, the command that replaces it, and all that they start.
  package func ticketForThisCommand(after approval: Approval) throws -> GraceTicket {
    guard let binding = SessionBinding.thisProcess else { throw SystemError(ESRCH) }
    return try ticket(after: approval, length: Settings.graceRange.upperBound, boundTo: binding)
  }

  private func ticket(after approval: Approval, length: Duration?, boundTo binding: SessionBinding?)
    throws -> GraceTicket
  {
    GraceTicket(
      binding: binding, opened: engine.now(),
      seconds: (length ?? engine.settings.grace).seconds,
      isFromSetting: length == nil, key: approval.keyID, plug: approval.plugID,
      strength: approval.strength, epoch: try engine.attempts.load().attempts.graceEpoch)
  }

  /// The stored tickets, whether they still hold or not.
  package func tickets() -> [GraceTicket] {
    guard let folder = try? engine.locations.runtimeFolder() else { return [] }
    return ticketFiles(in: folder).compactMap { try? DocumentFile<GraceTicket>($0).load() }
  }

  /// What `ticket` is good for, if every condition of it still holds.
  package func window(of ticket: GraceTicket) -> GraceWindow? {
    guard ticket.isSound, ticket.binding?.isAlive != false, ticket.watcher?.isAlive != false,
      let left = ticket.timeLeft(at: engine.now(), under: engine.settings),
      (try? engine.attempts.load().attempts.allowsWindow(from: ticket.epoch)) == true,
      let key = try? key(of: ticket),
      isStillAttached(ticket.plug)
    else { return nil }
    return GraceWindow(keyName: key.name.escaped, strength: ticket.strength, timeLeft: left)
  }

  /// A card is tapped and put away, so its leaving the reader does not mean that the person has left.
  private func isStillAttached(_ plug: String) -> Bool {
    plug.hasPrefix(KeyNode.cardPrefix)
      || engine.source.attachedKeys().contains { $0.plugID == plug }
  }

  /// An SSH key can only have a PIN remembered, and the ticket for that serves no process.
  private func key(of ticket: GraceTicket) throws -> KeyRecord? {
    let keyring = try engine.keys.load()
    let keys = keyring.keys + (ticket.binding == nil ? keyring.sshKeys : [])
    return keys.first { $0.id == ticket.key }
  }

  /// The same for a ticket that a setting gave its length, and that shrinks when the setting does.
  package func window(of ticket: GraceTicket, atMost length: Duration) -> GraceWindow? {
    let allowed = length - .seconds(engine.now().uptime - ticket.opened.uptime)
    guard allowed > .zero, let window = window(of: ticket) else { return nil }
    return GraceWindow(
      keyName: window.keyName, strength: window.strength, timeLeft: min(window.timeLeft, allowed))
  }

  /// The strongest window that serves this process.
  package func window() -> GraceWindow? {
    let windows = tickets().filter { $0.serves(getpid(), policy: .touch) }.compactMap(window(of:))
    return windows.max { $0.strength < $1.strength }
  }

  /// A permit if a window covers `request`, which is then logged. No window releases a secret.
  package func admit(_ request: Request, loggingTo log: AuditLog) throws -> Permit? {
    guard request.action.fitsWindow, request.action.releasedSecrets.isEmpty,
      let window = window(),
      window.strength >= request.policy
    else { return nil }
    try log.record(.grace, key: window.keyName, request: request)
    return Permit(window)
  }

  /// A permit if the ticket of a lease serves this process now. The agent has checked the rest.
  package func permit(byLease ticket: GraceTicket, policy: Policy) -> Permit? {
    let isGood =
      ticket.strength >= policy && ticket.binding?.covers(getpid()) != false
      && ticket.timeLeft(at: engine.now(), under: engine.settings) != nil
    return isGood ? Permit(ticket) : nil
  }

  /// Ends every window of this user's, on every terminal, and every other ticket.
  package func endAll() throws {
    if let folder = engine.locations.runtime.map({ PrivateFolder(path: $0) }),
      try folder.open() != nil
    {
      try folder.locked(within: engine.waitLimit) {
        for file in ticketFiles(in: folder) { try file.remove() }
      }
    }
    // This reaches the tickets in a runtime folder that this process does not know of.
    if try engine.attempts.exists { try engine.attempts.update { $0.attempts.endGraceWindows() } }
  }

  private func ticketFiles(in folder: PrivateFolder) -> [PrivateFile] {
    let names = namesInFolder(folder.path).filter { $0.hasPrefix(Self.ticketPrefix) }
    return names.map { PrivateFile(folder: folder, name: $0) }
  }

  private static func binding(for requester: pid_t) throws -> SessionBinding {
    guard let binding = SessionBinding.current(for: requester) else {
      throw KeyGateError(
        .invalidInput, "There is no terminal or parent process to tie a grace window to.",
        hint: "Run this from a shell or a script.")
    }
    return binding
  }
}

extension Engine {
  package var grace: GraceWindows { GraceWindows(engine: self) }
}
