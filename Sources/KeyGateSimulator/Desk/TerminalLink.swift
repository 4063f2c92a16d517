import CVirtualKey
import Glibc
import Synchronization

/// A pseudo-terminal that stands in for a hidraw node.
final class TerminalLink: Link {
  let descriptor: Int32
  let path: String
  /// Held open, or the terminal would hang up between clients.
  private let slave: Int32
  private let pending = Mutex(Bytes())
  private let onHangUp: @Sendable () -> Void

  init(onHangUp: @escaping @Sendable () -> Void) throws(SimulatorError) {
    let flags = O_RDWR | O_NOCTTY | O_CLOEXEC | O_NONBLOCK
    let master = open("/dev/ptmx", flags)
    var name = [CChar](repeating: 0, count: 64)
    guard master >= 0, unlockpt(master) == 0, ptsname_r(master, &name, name.count) == 0,
      case let slave = open(name, flags), slave >= 0
    else {
      defer { if master >= 0 { close(master) } }
      throw SimulatorError(cannot: "open a pseudo-terminal")
    }
    var mode = termios()
    tcgetattr(slave, &mode)
    cfmakeraw(&mode)
    // A reader gets a whole report or nothing.
    withUnsafeMutableBytes(of: &mode.c_cc) { $0[Int(VMIN)] = UInt8(HID.reportSize) }
    tcsetattr(slave, TCSANOW, &mode)
    fchmod(slave, 0o600)
    path = String(decoding: name.prefix { $0 != 0 }.map { UInt8($0) }, as: UTF8.self)
    descriptor = master
    self.slave = slave
    self.onHangUp = onHangUp
  }

  deinit {
    close(descriptor)
    close(slave)
  }

  func receive() -> Reception {
    pending.withLock { pending in
      var buffer = Bytes.zeros(HID.reportSize + 1 - pending.count)
      let count = read(descriptor, &buffer, buffer.count)
      pending += buffer.prefix(max(0, count))
      guard pending.count > HID.reportSize else { return .nothing }
      let report = Bytes(pending.dropFirst())
      pending = []
      // hidraw gives each opener an empty queue, and an opener begins with this INIT.
      if report.starts(with: Message.broadcast + [Message.Code.initialize.rawValue]) {
        tcflush(slave, TCIFLUSH)
      }
      return .report(report)
    }
  }

  func send(_ report: Bytes) {
    // Keepalives that nobody reads would fill the terminal, which then splits a report.
    var unread: Int32 = 0
    _ = ioctl(slave, UInt(FIONREAD), &unread)
    if unread > 0, report.dropFirst(4).first == Message.Code.keepalive.rawValue { return }
    _ = write(descriptor, report, report.count)
  }

  /// Clients see the hang-up when the key's thread lets go of the link, a moment later.
  func hangUp() { onHangUp() }
}
