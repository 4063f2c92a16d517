import FoundationEssentials
import KeyGateOS
import KeyGateProof

// OpenSSH's form of a FIDO credential and of its signature, from its PROTOCOL.u2f.
extension Credential {
  private static let sshTypes: [Algorithm: String] = [
    .es256: "sk-ecdsa-sha2-nistp256@openssh.com", .eddsa: "sk-ssh-ed25519@openssh.com",
  ]
  private static let curve = "nistp256"
  /// It marks a point whose X and Y both follow.
  private static let uncompressed: UInt8 = 4

  /// A public key holds no credential id. An ssh-agent has that itself, so nil stands for none.
  package init(sshKey: [UInt8], id: Data?) throws(MalformedSSHData) {
    var reader = SSHReader(sshKey)
    let type = try reader.text()
    guard let algorithm = Self.sshTypes.first(where: { $0.value == type })?.key else {
      throw MalformedSSHData()
    }
    // The curve's name and the point's mark are checked below, by writing the key again.
    if algorithm == .es256 { _ = try reader.string() }
    let publicKey = try reader.string().dropFirst(algorithm == .es256 ? 1 : 0)
    self.init(
      id: id ?? Data([0]), relyingParty: try reader.text(), algorithm: algorithm,
      publicKey: Data(publicKey))
    guard isSound, hasValidPublicKey, self.sshKey == sshKey else { throw MalformedSSHData() }
  }

  /// Whether it was made for SSH. No web site can have such a relying party, nor has KeyGate one.
  package var isForSSH: Bool { relyingParty.utf8.starts(with: "ssh:".utf8) }

  package var sshType: String { Self.sshTypes[algorithm] ?? "" }

  package var sshKey: [UInt8] {
    let key =
      algorithm == .es256
      ? Self.curve.sshString + ([Self.uncompressed] + publicKey).withLength
      : Array(publicKey).withLength
    return sshType.sshString + key + relyingParty.sshString
  }

  /// The same signature as the key itself gave it. Nothing is verified here.
  package func assertion(fromSSH signature: [UInt8]) throws -> Assertion {
    var reader = SSHReader(signature)
    guard try reader.text() == sshType else { throw MalformedSSHData() }
    let raw = try reader.string()
    let flagsAndCounter = try [reader.byte()] + reader.number().bigEndianBytes
    try reader.checkIsAtEnd()
    let authenticatorData = try sha256Bytes(Data(relyingParty.utf8)) + flagsAndCounter
    let cborByteString: [UInt8] = [0x58, UInt8(authenticatorData.count)]
    return Assertion(
      authenticatorData: Data(cborByteString) + authenticatorData,
      signature: Data(algorithm == .es256 ? try DER.signature(ofECDSA: raw, curveSize: 32) : raw))
  }

  /// A verified assertion in SSH's form. It throws if that form cannot hold all that was signed.
  package func sshSignature(of assertion: Assertion) throws -> [UInt8] {
    var raw = Array(assertion.signature)
    if algorithm == .es256 {
      // The sequence and each of its two integers start with a type and a length.
      let firstLength = Int(raw.dropFirst(3).first ?? 0)
      let first = Array(raw.dropFirst(4).prefix(firstLength))
      let second = Array(raw.dropFirst(4 + firstLength + 2))
      raw = first.withLength + second.withLength
    }
    let flagsAndCounter = Array(assertion.authenticatorData.suffix(5))
    let signature = sshType.sshString + raw.withLength + flagsAndCounter
    guard try self.assertion(fromSSH: signature) == assertion else {
      throw KeyGateError.invalidAssertion
    }
    return signature
  }
}
