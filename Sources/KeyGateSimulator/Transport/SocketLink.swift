import Glibc

/// A connection from inside the process.
final class SocketLink: Link {
  let descriptor: Int32

  private init(_ descriptor: Int32) { self.descriptor = descriptor }
  deinit { close(descriptor) }

  static func pair() -> (link: SocketLink, client: Int32)? {
    var ends: [Int32] = [-1, -1]
    let type = Int32(SOCK_SEQPACKET.rawValue | SOCK_CLOEXEC.rawValue)
    return socketpair(AF_UNIX, type, 0, &ends) == 0 ? (SocketLink(ends[0]), ends[1]) : nil
  }

  func receive() -> Reception {
    var buffer = Bytes.zeros(HID.reportSize + 1)
    // An error is not the end: a client that leaves replies unread causes one, ahead of its CANCEL.
    return switch recv(descriptor, &buffer, buffer.count, Int32(MSG_DONTWAIT)) {
    case 0: .closed
    case buffer.count: .report(Bytes(buffer.dropFirst()))
    default: .nothing
    }
  }

  func send(_ report: Bytes) {
    _ = Glibc.send(descriptor, report, report.count, Int32(MSG_DONTWAIT | MSG_NOSIGNAL))
  }

  func hangUp() { shutdown(descriptor, Int32(SHUT_RDWR)) }
}
