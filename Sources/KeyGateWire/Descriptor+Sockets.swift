import CLinux
import Glibc
import KeyGateOS

extension Descriptor {
  /// `bind` or `connect`.
  package typealias Attach = (Int32, UnsafePointer<sockaddr>?, socklen_t) -> Int32

  /// A stream socket that never blocks.
  package static func unixSocket(at path: String, _ attach: Attach) throws -> Descriptor {
    let type = SOCK_STREAM.rawValue | SOCK_CLOEXEC.rawValue | SOCK_NONBLOCK.rawValue
    let socket = try Descriptor(socket(AF_UNIX, Int32(type), 0))
    var address = sockaddr_un()
    guard path.utf8.count < MemoryLayout.size(ofValue: address.sun_path) else {
      throw SystemError(ENAMETOOLONG)
    }
    address.sun_family = sa_family_t(AF_UNIX)
    withUnsafeMutableBytes(of: &address.sun_path) { $0.copyBytes(from: path.utf8) }
    _ = try withUnsafeBytes(of: address) { bytes in
      try systemCall {
        attach(
          socket.raw, bytes.baseAddress!.assumingMemoryBound(to: sockaddr.self),
          socklen_t(bytes.count))
      }
    }
    return socket
  }

  /// A socket that takes connections at `path`, in place of one that a dead process left there.
  package static func listening(at path: String, mode: mode_t) throws -> Descriptor {
    unlink(path)
    let socket = try unixSocket(at: path, bind)
    try systemCall { chmod(path, mode) }
    try systemCall { listen(socket.raw, SOMAXCONN) }
    return socket
  }

  /// The next connection to a listening socket.
  package func accept() throws(SystemError) -> Descriptor {
    try Descriptor(accept4(raw, nil, nil, Int32(SOCK_CLOEXEC.rawValue)))
  }

  /// Lets go of a socket whose peer may be hostile, without waiting on anything that it has sent.
  package func discard() { keygate_discard(raw) }

  /// Sends all of `bytes` to a socket. Throws `ETIMEDOUT` if the peer takes over 2 seconds to read.
  package func send(all bytes: UnsafeRawBufferPointer) throws {
    var sent = 0
    let isSent = try WaitLimit(timeout: .seconds(2)).retry {
      let flags = Int32(MSG_NOSIGNAL | MSG_DONTWAIT)
      let count = Glibc.send(raw, bytes.baseAddress! + sent, bytes.count - sent, flags)
      guard count >= 0 || errno == EAGAIN || errno == EINTR else { throw SystemError() }
      sent += max(count, 0)
      return sent == bytes.count
    }
    guard isSent else { throw SystemError(ETIMEDOUT) }
  }

  /// Takes what the peer has passed. Every other way of receiving discards a descriptor.
  package func receiveDescriptor(by deadline: ContinuousClock.Instant?) throws -> Descriptor {
    waitForInput(on: [raw], for: deadline.map { $0 - .now })
    return try Descriptor(keygate_receive_descriptor(raw))
  }

  /// The same from a user. Nil unless it is a Unix socket: other files can make any call hang, even
  /// the close in a child that inherits them.
  package func receiveSocket(by deadline: ContinuousClock.Instant) throws -> Descriptor? {
    let passed = try receiveDescriptor(by: deadline)
    var domain: Int32 = 0
    var size = socklen_t(MemoryLayout<Int32>.size)
    let isSocket = getsockopt(passed.raw, SOL_SOCKET, SO_DOMAIN, &domain, &size) == 0
    return isSocket && domain == AF_UNIX ? passed : nil
  }

  /// Exactly `count` bytes from a socket. Throws `ETIMEDOUT`, or `ECONNRESET` at its end.
  package func receive(
    _ count: Int, by deadline: ContinuousClock.Instant?, _ cancellation: Cancellation? = nil
  ) throws -> SecretBytes {
    let bytes = SecretBytes()
    let size = min(count, 65536)
    var buffer = [UInt8](repeating: 0, count: size)
    defer { explicit_bzero(&buffer, size) }
    while bytes.count < count {
      let stop = cancellation?.descriptor.raw ?? -1
      let ready = waitForInput(on: [raw, stop], for: deadline.map { $0 - .now })
      if ready.contains(stop) { throw CancellationError() }
      guard !ready.isEmpty else { throw SystemError(ETIMEDOUT) }
      let wanted = min(count - bytes.count, size)
      let got = try systemCall { recv(raw, &buffer, wanted, Int32(MSG_DONTWAIT)) }
      guard got > 0 else { throw SystemError(ECONNRESET) }
      bytes.append(buffer[..<got])
    }
    return bytes
  }
}
