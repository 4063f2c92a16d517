import CLinux
import Glibc
import KeyGateOS

/// The socket that `pam_keygate.so` connects to.
package enum ServiceSocket {
  package static let folder = "/run/keygate"
  package static let path = "\(folder)/socket"

  /// Whether `keygated`, or systemd on its behalf, takes connections.
  package static var isListening: Bool { (try? open(connect)) != nil }

  /// Replaces a socket that a dead service left behind.
  package static func listen() throws -> Descriptor {
    if mkdir(folder, 0o755) == 0 { try systemCall { chmod(folder, 0o755) } }
    unlink(path)
    let socket = try open(bind)
    // Screen lockers connect as their user; the service checks who each peer is.
    try systemCall { chmod(path, 0o666) }
    try systemCall { Glibc.listen(socket.raw, SOMAXCONN) }
    return socket
  }

  private static func open(_ attach: (Int32, UnsafePointer<sockaddr>?, socklen_t) -> Int32) throws
    -> Descriptor
  {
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
}
