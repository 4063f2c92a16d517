import FoundationEssentials
import KeyGateOS
import KeyGateProof

/// OpenSSH's "private key" for a security key: the credential's id, with which that key signs.
package struct SSHIdentity: Codable, Equatable, Sendable {
  /// What `ssh-keygen` was asked for. The values are from its PROTOCOL.u2f.
  package struct Flags: OptionSet, Codable, Sendable {
    package static let touchRequired = Self(rawValue: 0x01)
    package static let verifyRequired = Self(rawValue: 0x04)
    package static let resident = Self(rawValue: 0x20)

    package let rawValue: UInt8

    package init(rawValue: UInt8) { self.rawValue = rawValue }
  }

  /// It may be a certificate.
  package let publicKey: SSHPublicKey
  package let credential: Credential
  package let flags: Flags
  package var comment: String

  /// Reads a key and its comment, as `ssh-add` sends them and a file holds them. Nil for any kind of
  /// key but a security key's.
  init?(reading reader: inout SSHReader) throws {
    let type = try reader.text()
    guard type.hasPrefix("sk-") else { return nil }
    let isEd25519 = type.hasPrefix("sk-ssh-ed25519")
    if type.hasSuffix("-cert-v01@openssh.com") {
      publicKey = try SSHPublicKey(reader.string())
      // The relying party is repeated, and before it an Ed25519 key.
      for _ in 0..<(isEd25519 ? 2 : 1) { _ = try reader.string() }
    } else {
      let fields = try (0..<(isEd25519 ? 2 : 3)).flatMap { _ in try reader.string().withLength }
      publicKey = try SSHPublicKey(type.sshString + fields)
    }
    flags = Flags(rawValue: try reader.byte())
    credential = try Credential(sshKey: publicKey.plain ?? [], id: Data(reader.string()))
    // A reserved field.
    _ = try reader.string()
    comment = String(decoding: try reader.string(), as: UTF8.self)
  }
}

extension Credential {
  /// Names an SSH key in KeyGate's files, as `KeyRecord.id`. It follows from the public key.
  package var sshKeyID: String {
    get throws { String(try sha256(Data(sshKey)).prefix(12)) }
  }
}
