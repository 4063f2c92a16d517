import FoundationEssentials

/// What a key needs in order to sign, and what checks its signature.
package struct Credential: Codable, Equatable, Sendable {
  /// The signature scheme, by its COSE name.
  package enum Algorithm: String, Codable, Sendable {
    case es256, eddsa, rs256

    package var publicKeySize: Int {
      switch self {
      case .es256: 64
      case .eddsa: 32
      case .rs256: 259
      }
    }
  }

  /// The relying party of a user's own credentials. Like the system's, it never depends on the host
  /// name, and is no domain, so no web site can claim it.
  package static let userRelyingParty = "keygate:user"
  package static let systemRelyingParty = "keygate:system"
  /// The only one that `keygate ssh` signs for, so no server can use any other credential.
  package static let remoteRelyingParty = "keygate:remote"

  package let id: Data
  package let relyingParty: String
  package let algorithm: Algorithm
  /// In libfido2's raw form.
  package let publicKey: Data

  package init(id: Data, relyingParty: String, algorithm: Algorithm, publicKey: Data) {
    self.id = id
    self.relyingParty = relyingParty
    self.algorithm = algorithm
    self.publicKey = publicKey
  }

  package var isSound: Bool {
    (1...1023).contains(id.count) && publicKey.count == algorithm.publicKeySize
      && (1...255).contains(relyingParty.utf8.count) && !relyingParty.utf8.contains(0)
  }
}
