import Glibc
import KeyGateOS
import KeyGateTestSupport
import KeyGateWire
import Testing

@Suite(.timeLimited) struct DiscardTests {
  /// A connection that has data which its peer never takes, and whose last close waits for that.
  private func lingeringSocket(to listener: Descriptor) throws -> Descriptor {
    let socket = try Descriptor(socket(AF_INET, Int32(SOCK_STREAM.rawValue), 0))
    var address = sockaddr()
    var size = socklen_t(MemoryLayout<sockaddr>.size)
    try systemCall { listen(listener.raw, 1) }
    try systemCall { getsockname(listener.raw, &address, &size) }
    try systemCall { connect(socket.raw, &address, size) }
    let block = [UInt8](repeating: 0, count: 1 << 20)
    while send(socket.raw, block, block.count, Int32(MSG_DONTWAIT)) > 0 { continue }
    var waiting = linger(l_onoff: 1, l_linger: 120)
    try systemCall { setsockopt(socket.raw, SOL_SOCKET, SO_LINGER, &waiting, 8) }
    return socket
  }

  @Test func aSocketThatAPeerHasQueuedCannotHoldUpItsClosing() throws {
    let listener = try Descriptor(socket(AF_INET, Int32(SOCK_STREAM.rawValue), 0))
    defer { withExtendedLifetime(listener) {} }
    var ends: [Int32] = [-1, -1]
    try systemCall { socketpair(AF_UNIX, Int32(SOCK_STREAM.rawValue), 0, &ends) }
    let service = try Descriptor(ends[0])
    try Channel(Descriptor(ends[1])).pass(lingeringSocket(to: listener))
    let done = try Cancellation()
    try WorkerThread {
      service.discard()
      done.cancel()
    }.detach()
    try eventually("the end of the closing") { done.isCancelled }
  }
}
