import KeyGateOS
import KeyGateProof

/// A public key or a certificate, as SSH sends it.
package struct SSHPublicKey: Codable, Equatable, Sendable {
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

  package let bytes: [UInt8]
  /// The key without any certificate. Nil for a certificate of a type that KeyGate does not know.
  let plain: [UInt8]?
  /// What follows the key in a certificate. It is empty for a plain key.
  let certificateFields: [UInt8]

  package init(_ bytes: [UInt8]) throws {
    self.bytes = bytes
    var reader = SSHReader(bytes)
    let type = try reader.text()
    guard let certified = Self.certifiedKeys[type] else {
      plain = type.contains("-cert") ? nil : bytes
      certificateFields = []
      return
    }
    // A certificate starts with a nonce and then the key's own fields.
    _ = try reader.string()
    let fields = try (0..<certified.fields).flatMap { _ in try reader.string().withLength }
    plain = certified.type.sshString + fields
    certificateFields = Array(reader.rest)
  }

  /// A certificate has the fingerprint of its key.
  package var fingerprint: String? { plain.flatMap { try? sshFingerprint(ofKey: $0) } }

  /// What is public of a security key's credential. Nil for any other kind of key.
  package var credential: Credential? { plain.flatMap { try? Credential(sshKey: $0, id: nil) } }
}
