import CLinux
import Glibc
import KeyGateOS

extension Descriptor {
  /// `bind` or `connect`.
  typealias Attach = (Int32, UnsafePointer<sockaddr>?, socklen_t) -> Int32

  /// A stream socket that never blocks. `path` must fit an address: 107 bytes.
  static func unixSocket(at path: String, _ attach: Attach) throws -> Descriptor {
    let type = SOCK_STREAM.rawValue | SOCK_CLOEXEC.rawValue | SOCK_NONBLOCK.rawValue
    let socket = try Descriptor(socket(AF_UNIX, Int32(type), 0))
    var address = sockaddr_un()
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

  /// The peer's effective user and its process, as the kernel recorded them when it connected.
  func peer() throws -> keygate_peer {
    var peer = keygate_peer()
    var size = socklen_t(MemoryLayout<keygate_peer>.size)
    try systemCall { getsockopt(raw, SOL_SOCKET, SO_PEERCRED, &peer, &size) }
    return peer
  }

  /// Exactly `count` bytes from a socket. Throws `ETIMEDOUT`, or `ECONNRESET` at its end.
  func receive(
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
