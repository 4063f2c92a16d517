import Glibc
import KeyGateOS
import KeyGateWire

// The service's end of one module's socket.
extension Channel {
  package func send(frame: Frame) { frame.bytes.withUnsafeBytes(sendWhole) }

  /// A `Frame` could not be wiped.
  func send(password: SecretBytes) {
    let frame = SecretBytes(Frame.header(.password, length: password.count))
    frame.append(password)
    frame.withUnsafeBytes(sendWhole)
  }

  /// Never waits. A peer that does not take the whole frame is cut off, which cancels its request.
  private func sendWhole(_ bytes: UnsafeRawBufferPointer) {
    let sent = try? systemCall {
      Glibc.send(socket.raw, bytes.baseAddress, bytes.count, Int32(MSG_NOSIGNAL | MSG_DONTWAIT))
    }
    if sent != bytes.count { shutdown(socket.raw, Int32(SHUT_RDWR)) }
  }

  /// The next frame's payload, which may be a PIN.
  package func receive(_ kind: Frame.Kind, by deadline: ContinuousClock.Instant) throws
    -> SecretBytes
  {
    let header = try socket.receive(Frame.headerSize, by: deadline).withUnsafeBytes(Array.init)
    return try socket.receive(Frame.payloadLength(after: header, expecting: kind), by: deadline)
  }

  /// Nil if the peer asks only for a check of the sandbox.
  package func receiveRequest(by deadline: ContinuousClock.Instant) throws -> PamRequest? {
    let frame = try receiveFrame(oneOf: [.request, .accountRequest, .check], by: deadline)
    guard frame.kind != .check else { return nil }
    return try PamRequest(payload: frame.payload, hasUserID: frame.kind == .accountRequest)
  }

  /// What follows a request that `allowsForwarding`.
  package func receiveForwarding(by deadline: ContinuousClock.Instant) throws -> PamForwarding {
    var arguments: [UInt8] = []
    while arguments.count <= PamForwarding.argumentsLimit {
      let frame = try receiveFrame(oneOf: [.command, .agent], by: deadline)
      guard frame.kind == .agent else {
        arguments += frame.payload
        continue
      }
      let agent = frame.payload == [1] ? try socket.receiveSocket(by: deadline) : nil
      return PamForwarding(arguments: arguments, agent: agent)
    }
    throw Frame.Garbled()
  }

  package func receiveFrame(oneOf kinds: [Frame.Kind], by deadline: ContinuousClock.Instant) throws
    -> Frame
  {
    let header = try socket.receive(Frame.headerSize, by: deadline).withUnsafeBytes(Array.init)
    let kind = kinds.first { $0.rawValue == header[1] } ?? kinds[0]
    let payload = try socket.receive(
      Frame.payloadLength(after: header, expecting: kind), by: deadline)
    return Frame(kind, payload: payload.withUnsafeBytes(Array.init))
  }
}
