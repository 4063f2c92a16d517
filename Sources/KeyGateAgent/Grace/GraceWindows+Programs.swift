import Glibc
import KeyGateOS
import KeyGateStore

extension GraceWindows {
  /// A ticket for one program and all that it starts, and not for the rest of its terminal.
  package func ticket(after approval: Approval, length: Duration, forProgram program: pid_t) throws
    -> GraceTicket
  {
    guard let status = ProcessStatus(of: program) else { throw SystemError(ESRCH) }
    let binding = SessionBinding(
      user: geteuid(), session: status.session, terminal: 0, anchor: program,
      anchorStart: status.startTime)
    let unbound = try ticket(after: approval, length: length, for: nil)
    return GraceTicket(
      binding: binding, opened: unbound.opened, seconds: unbound.seconds, isFromSetting: false,
      key: unbound.key, plug: unbound.plug, strength: unbound.strength, epoch: unbound.epoch)
  }
}
