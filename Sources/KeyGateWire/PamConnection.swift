import CLinux
import Glibc
import KeyGateOS

/// The service's end of one module's socket.
package struct PamConnection: Sendable {
  package let socket: Descriptor
  /// The peer's effective user and its process, as the kernel recorded them when it connected.
  package let user: uid_t
  package let process: pid_t

  package init(_ socket: Descriptor) throws {
    var peer = keygate_peer()
    var size = socklen_t(MemoryLayout<keygate_peer>.size)
    try systemCall { getsockopt(socket.raw, SOL_SOCKET, SO_PEERCRED, &peer, &size) }
    self.init(socket, user: peer.uid, process: peer.pid)
  }

  package init(_ socket: Descriptor, user: uid_t, process: pid_t) {
    self.socket = socket
    self.user = user
    self.process = process
  }

  /// Never waits. A peer that does not take the whole frame is cut off, which cancels its request.
  package func send(_ frame: Frame) {
    let bytes = frame.bytes
    let sent = try? systemCall {
      Glibc.send(socket.raw, bytes, bytes.count, Int32(MSG_NOSIGNAL | MSG_DONTWAIT))
    }
    if sent != bytes.count { shutdown(socket.raw, Int32(SHUT_RDWR)) }
  }

  /// The next frame's payload, which may be a PIN.
  package func receive(_ kind: Frame.Kind, by deadline: ContinuousClock.Instant) throws
    -> SecretBytes
  {
    let header = try read(Frame.headerSize, by: deadline).withUnsafeBytes(Array.init)
    return try read(Frame.payloadLength(after: header, expecting: kind), by: deadline)
  }

  package func receiveRequest(by deadline: ContinuousClock.Instant) throws -> PamRequest {
    let header = try read(Frame.headerSize, by: deadline).withUnsafeBytes(Array.init)
    let kind: Frame.Kind =
      header[1] == Frame.Kind.accountRequest.rawValue ? .accountRequest : .request
    let payload = try read(Frame.payloadLength(after: header, expecting: kind), by: deadline)
    return try PamRequest(
      payload: payload.withUnsafeBytes(Array.init), hasUserID: kind == .accountRequest)
  }

  private func read(_ count: Int, by deadline: ContinuousClock.Instant) throws -> SecretBytes {
    let bytes = SecretBytes()
    var buffer = [UInt8](repeating: 0, count: Frame.maximumPayload)
    defer { explicit_bzero(&buffer, Frame.maximumPayload) }
    while bytes.count < count {
      guard !waitForInput(on: [socket.raw], for: deadline - .now).isEmpty else {
        throw SystemError(ETIMEDOUT)
      }
      let got = try systemCall {
        recv(socket.raw, &buffer, count - bytes.count, Int32(MSG_DONTWAIT))
      }
      guard got > 0 else { throw SystemError(ECONNRESET) }
      bytes.append(buffer[..<got])
    }
    return bytes
  }
}
