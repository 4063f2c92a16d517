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

  private static func open(_ attach: Descriptor.Attach) throws -> Descriptor {
    try Descriptor.unixSocket(at: path, attach)
  }
}
