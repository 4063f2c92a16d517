import Glibc
import KeyGateOS

/// The socket of one of the root services. Anyone may connect, and the service checks who each
/// peer is.
package struct ServiceSocket: Sendable {
  package static let folder = "/run/keygate"
  /// Where `pam_keygate.so` reaches `keygated`.
  package static let pam = ServiceSocket(path: "\(folder)/socket")
  /// Where `keygate run` reaches `keygate-rulesd`.
  package static let rules = ServiceSocket(path: "\(folder)/rules.socket")

  package let path: String

  /// Whether the service, or systemd on its behalf, takes connections.
  package var isListening: Bool { (try? connect()) != nil }

  package func connect() throws -> Descriptor {
    try Descriptor.unixSocket(at: path, Glibc.connect)
  }

  /// Replaces a socket that a dead service left behind.
  package func listen() throws -> Descriptor {
    if mkdir(Self.folder, 0o755) == 0 { try systemCall { chmod(Self.folder, 0o755) } }
    return try Descriptor.listening(at: path, mode: 0o666)
  }
}
