import FoundationEssentials
import KeyGateMonitor
import KeyGateOS

/// ssh's statement of which host an agent connection leads to: OpenSSH's `session-bind`.
///
/// Its signature is not checked again here. ssh has checked the first one, and anyone who can reach
/// a host can get a valid one for it, so a later one is no more than the server's word either way.
package struct HostBinding: Sendable {
  package static let extensionName = "session-bind@openssh.com"

  /// For each type of certificate: the type of the key inside it, and how many fields that key has.
  /// Neither follows from the name.
  private static let certifiedKeys: [String: (type: String, fields: Int)] = [
    "ssh-ed25519-cert-v01@openssh.com": ("ssh-ed25519", 1),
    "ssh-rsa-cert-v01@openssh.com": ("ssh-rsa", 2),
    "ecdsa-sha2-nistp256-cert-v01@openssh.com": ("ecdsa-sha2-nistp256", 2),
    "ecdsa-sha2-nistp384-cert-v01@openssh.com": ("ecdsa-sha2-nistp384", 2),
    "ecdsa-sha2-nistp521-cert-v01@openssh.com": ("ecdsa-sha2-nistp521", 2),
    "sk-ssh-ed25519-cert-v01@openssh.com": ("sk-ssh-ed25519@openssh.com", 2),
    "sk-ecdsa-sha2-nistp256-cert-v01@openssh.com": ("sk-ecdsa-sha2-nistp256@openssh.com", 3),
    "ssh-mldsa44-ed25519-cert-v01@openssh.com": ("ssh-mldsa44-ed25519@openssh.com", 1),
  ]

  /// The host key's fingerprint. Nil for a certificate of a type that KeyGate does not know.
  package let hostKey: String?
  /// False where the connection is for logging in.
  package let isForwarding: Bool

  package init(_ message: AgentMessage) throws {
    var reader = SSHReader(message.fields)
    _ = try reader.text()
    hostKey = try Self.withoutCertificate(reader.string()).map(fingerprint)
    // The session's id, and the signature.
    _ = try (reader.string(), reader.string())
    isForwarding = try reader.byte() != 0
    try reader.checkIsAtEnd()
  }

  /// A certificate starts with a nonce and then the key's own fields.
  private static func withoutCertificate(_ key: [UInt8]) throws -> [UInt8]? {
    var reader = SSHReader(key)
    let type = try reader.text()
    guard let plain = certifiedKeys[type] else { return type.contains("-cert") ? nil : key }
    _ = try reader.string()
    let fields = try (0..<plain.fields).flatMap { _ in try reader.string().withLength }
    return plain.type.sshString + fields
  }
}
