import FoundationEssentials
import KeyGateOS
import KeyGateOpenSSH
import KeyGateProof

/// What a server asks of `keygate ssh`. The laptop trusts none of it.
package enum ServerRequest: Codable, Sendable {
  /// `digest` is the SHA-256 of the server's challenge.
  case approve(claims: ServerClaims, digest: String, credentials: [RemoteCredential])
  /// `credentials` are those that the server has already.
  case enroll(policy: Policy, credentials: [RemoteCredential])

  /// Over what an honest server sends, which is 4,096 characters and a note.
  private static let commandLimit = 5000

  package init(_ message: AgentMessage) throws(MalformedSSHData) {
    self = try message.carried(Self.self)
    guard isSound else { throw MalformedSSHData() }
  }

  private var isSound: Bool {
    switch self {
    case .approve(let claims, let digest, let credentials):
      (1...Keyring.capacity).contains(credentials.count) && credentials.allSatisfy(\.isSound)
        && claims.credentials == (try? credentials.digest) && digest.utf8.count == 64
        && claims.command?.unicodeScalars.count ?? 0 <= Self.commandLimit
        && claims.service.utf8.count + claims.account.utf8.count <= 1024
    case .enroll(_, let credentials):
      credentials.count <= Keyring.capacity && credentials.allSatisfy(\.isSound)
    }
  }
}

extension [RemoteCredential] {
  var digest: String {
    get throws { try ServerClaims.digest(of: map { ($0.onServer.id, $0.policy) }) }
  }
}

/// A credential as it travels. It names no relying party, so a server cannot choose one.
package struct RemoteCredential: Codable, Equatable, Sendable {
  /// To a server it is the credential's id. It also holds what a laptop must know of the key, so
  /// that any laptop can use it: a byte for `isHidden`, then the AAGUID, then the key's own id.
  private let handle: Data
  private let algorithm: Credential.Algorithm
  private let publicKey: Data
  package let policy: Policy

  private static let aaguidSize = 16

  package init(onServer key: KeyRecord) {
    handle = key.credential.id
    algorithm = key.credential.algorithm
    publicKey = key.credential.publicKey
    policy = key.policy
  }

  package init(onLaptop key: KeyRecord) {
    // A U2F key has no AAGUID.
    let aaguid = (key.aaguid + Data(count: Self.aaguidSize)).prefix(Self.aaguidSize)
    handle = Data([key.isHidden ? 1 : 0]) + aaguid + key.credential.id
    algorithm = key.credential.algorithm
    publicKey = key.credential.publicKey
    policy = key.policy
  }

  package var isSound: Bool {
    handle.count > 1 + Self.aaguidSize && algorithm != .rs256 && onServer.isSound
      && onServer.hasValidPublicKey
  }

  package var onServer: Credential { credential(id: handle) }

  /// It must be sound. The record's id follows from the credential, so every request gives the same.
  package func recordOnLaptop() throws -> KeyRecord {
    let bytes = Array(handle)
    var key = KeyRecord(
      name: "your security key", credential: credential(id: Data(bytes[(1 + Self.aaguidSize)...])),
      policy: policy, model: "", enrolledAt: 0)
    key.id = String(try sha256(json()).prefix(12))
    key.isHidden = bytes[0] != 0
    key.aaguid = Data(bytes[1...Self.aaguidSize])
    return key
  }

  private func credential(id: Data) -> Credential {
    Credential(
      id: id, relyingParty: Credential.remoteRelyingParty, algorithm: algorithm,
      publicKey: publicKey)
  }
}
