import FoundationEssentials

/// What a key needs in order to sign, and what checks its signature.
package struct Credential: Codable, Equatable, Sendable {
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

  package let id: Data
  package let relyingParty: String
  package let algorithm: Algorithm
  /// In libfido2's raw form.
  package let publicKey: Data

  package init(id: Data, relyingParty: String, algorithm: Algorithm, publicKey: Data) {
    (self.id, self.relyingParty) = (id, relyingParty)
    (self.algorithm, self.publicKey) = (algorithm, publicKey)
  }

  package var isSound: Bool {
    (1...1023).contains(id.count) && publicKey.count == algorithm.publicKeySize
      && (1...255).contains(relyingParty.utf8.count) && !relyingParty.utf8.contains(0)
  }
}

/// An enrolled key, as `keys.json` holds it.
package struct KeyRecord: Codable, Equatable, Sendable {
  /// How this key's share of the vault was derived.
  struct VaultAccess: Codable, Equatable {
    let policy: Policy
    /// From the signed flags: the key's output differs with and without verification.
    let verified: Bool
    /// Whether the key was found to give the same output without verification. Nil if untested.
    var ignoresVerification: Bool?
  }

  static let importedModel = "imported from pam_u2f"

  /// Names the key in other files, whatever it is renamed to.
  package let id: String
  package var name: String
  /// Log entries keep the name of their day.
  var formerNames: [String] = []
  package let credential: Credential
  /// The least that this credential ever accepts.
  package let policy: Policy
  let model: String
  let enrolledAt: Int64
  var aaguid = Data()
  var abilities: [KeyAbility] = []
  /// The key shows the credential only after verification (credProtect 3).
  var isHidden = false
  var vault: VaultAccess?

  package init(name: String, credential: Credential, policy: Policy, model: String) {
    id = randomBytes(9).base64EncodedString()
    enrolledAt = Int64(Moment.now().wall)
    (self.name, self.credential, self.policy, self.model) = (name, credential, policy, model)
  }

  /// The id is written into the vault as one word, so an edited one could add a reader.
  var isSound: Bool {
    credential.isSound && id.utf8.count == 12 && id.isAlphanumeric(or: "+/")
  }
}

/// From the kernel, through the standard library's generator.
func randomBytes(_ count: Int) -> Data { Data((0..<count).map { _ in UInt8.random(in: 0...255) }) }
