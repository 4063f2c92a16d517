import FoundationEssentials
import KeyGateOS

/// What a server says that a touch is for. The laptop shows it as a claim, and the key signs it.
package struct ServerClaims: Codable, Equatable, Sendable {
  /// A PAM service, or a rule.
  package let service: String
  package let account: String
  package let command: String?
  package let policy: Policy
  /// The SHA-256 of the credentials that were offered, each with its own policy.
  package let credentials: String

  package init(
    service: String, account: String, command: String?, policy: Policy, credentials: String
  ) {
    self.service = service
    self.account = account
    self.command = command
    self.policy = policy
    self.credentials = credentials
  }
}

/// What is signed around a challenge when the key is on one machine and the request on another.
///
/// Laptop and server each have a challenge of their own, and one signature covers both.
package enum Envelope: Codable, Equatable, Sendable {
  /// `hostKey` is the fingerprint of the server's SSH host key. A digest is a challenge's SHA-256.
  case onLaptop(claims: ServerClaims, hostKey: String, serverDigest: String)
  case onServer(claims: ServerClaims, hostKey: String, laptopDigest: String)
  /// OpenSSH's format for signing a message, which a stock ssh-agent accepts.
  case sshsig

  package static let name = "keygate-remote-1"

  /// The bytes whose SHA-256 the key signs, given the SHA-256 of this machine's challenge.
  package func clientData(around digest: Data) -> Data {
    let own = digest.map(\.hexText).joined()
    switch self {
    case .onLaptop(let claims, let hostKey, let server):
      return Self.joint(claims, hostKey, server: server, laptop: own)
    case .onServer(let claims, let hostKey, let laptop):
      return Self.joint(claims, hostKey, server: own, laptop: laptop)
    case .sshsig:
      let fields = [Array(Self.name.utf8), [], Array("sha256".utf8), Array(digest)]
      return Data("SSHSIG".utf8) + fields.flatMap(\.withLength)
    }
  }

  private static func joint(
    _ claims: ServerClaims, _ hostKey: String, server: String, laptop: String
  )
    -> Data
  {
    Challenge.netstrings([
      name, hostKey, claims.service, claims.account, Challenge.field(optional: claims.command),
      claims.policy.rawValue, claims.credentials, server, laptop,
    ])
  }
}
