import CCrypto
import KeyGateOS
import KeyGateProof

/// The two kinds of bytes that KeyGate signs with an SSH key. Neither can be taken for a web site's
/// challenge, a certificate or a request of KeyGate's own.
package enum SignedData: Sendable {
  /// A request for public key authentication, from RFC 4252.
  package struct Login: Sendable {
    package let user: String
    /// The key of the one host that takes the signature. Nil unless that host asked to be named.
    package let hostKey: SSHPublicKey?
    fileprivate let sessionID: [UInt8]

    /// Whether it is for the session in which that binding says that ssh is logging in.
    package func belongs(to binding: HostBinding) -> Bool {
      !binding.isForwarding && sessionID == binding.sessionID
        && (hostKey == nil || hostKey == binding.key)
    }
  }

  /// What `ssh-keygen -Y sign` signs, from OpenSSH's PROTOCOL.sshsig.
  package struct Message: Sendable {
    package let namespace: String
    fileprivate let hashName: String
    fileprivate let hash: [UInt8]

    package func isHash(of bytes: [UInt8]) -> Bool {
      var digest = [UInt8](repeating: 0, count: hash.count)
      let kind = EVP_get_digestbyname(hashName)
      return EVP_Digest(bytes, bytes.count, &digest, nil, kind, nil) == 1 && digest == hash
    }
  }

  case login(Login)
  case message(Message)

  /// Well over a login with a large certificate on both sides.
  private static let sizeLimit = 32 << 10
  private static let messageMark = Array("SSHSIG".utf8)
  private static let hashSizes = ["sha256": 32, "sha512": 64]
  private static let userAuthRequest: UInt8 = 50
  private static let hasSignature: UInt8 = 1

  /// It throws for any other bytes, and for a login that names a key other than `credential`.
  package init(_ bytes: [UInt8], for credential: Credential) throws {
    guard credential.isForSSH, bytes.count <= Self.sizeLimit else { throw MalformedSSHData() }
    var reader = SSHReader(bytes)
    if bytes.starts(with: Self.messageMark) {
      self = .message(try Self.message(from: &reader))
    } else {
      self = .login(try Self.login(from: &reader, with: credential))
    }
    try reader.checkIsAtEnd()
  }

  /// Whether a signature over it would pass PAM or a rule on a machine that has enrolled the key.
  package var isForKeyGateServer: Bool {
    guard case .message(let message) = self else { return false }
    return message.namespace == Envelope.name
  }

  private static func message(from reader: inout SSHReader) throws -> Message {
    try reader.expect(messageMark)
    let namespace = try reader.text()
    let nothingReserved = "".sshString
    try reader.expect(nothingReserved)
    let hashName = try reader.text()
    let hash = try reader.string()
    guard !namespace.isEmpty, hash.count == hashSizes[hashName] else { throw MalformedSSHData() }
    return Message(namespace: namespace, hashName: hashName, hash: hash)
  }

  private static func login(from reader: inout SSHReader, with credential: Credential) throws
    -> Login
  {
    let sessionID = try reader.string()
    try reader.expect([userAuthRequest])
    let user = try reader.text()
    try reader.expect("ssh-connection".sshString)
    let method = try reader.text()
    try reader.expect([hasSignature])
    // The algorithm's name. The key may come in a certificate that the agent was never given.
    _ = try reader.text()
    guard !sessionID.isEmpty, try SSHPublicKey(reader.string()).plain == credential.sshKey else {
      throw MalformedSSHData()
    }
    switch method {
    case "publickey":
      return Login(user: user, hostKey: nil, sessionID: sessionID)
    case "publickey-hostbound-v00@openssh.com":
      return Login(user: user, hostKey: try SSHPublicKey(reader.string()), sessionID: sessionID)
    default: throw MalformedSSHData()
    }
  }
}
