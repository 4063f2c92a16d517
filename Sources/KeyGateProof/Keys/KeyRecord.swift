import FoundationEssentials
import KeyGateOS

/// An enrolled key, as `keys.json` holds it.
package struct KeyRecord: Codable, Equatable, Sendable {
  /// How this key's share of the vault was derived.
  package struct VaultAccess: Codable, Equatable, Sendable {
    package let policy: Policy
    /// From the signed flags: the key's output differs with and without verification.
    package let verified: Bool
    /// Whether the key was found to give the same output without verification. Nil if untested.
    package var ignoresVerification: Bool?

    package init(policy: Policy, verified: Bool) {
      self.policy = policy
      self.verified = verified
    }
  }

  /// One age recipient of this key. It has another when it verifies the person.
  package struct AgeRecipient: Codable, Equatable, Sendable {
    package let recipient: String
    package let access: VaultAccess

    package init(_ recipient: String, access: VaultAccess) {
      self.recipient = recipient
      self.access = access
    }
  }

  /// Names the key in other files, whatever it is renamed to.
  package var id: String
  package var name: String
  /// Log entries keep the name of their day.
  package var formerNames: [String] = []
  package let credential: Credential
  /// The least that this credential ever accepts.
  package let policy: Policy
  package let model: String
  package let enrolledAt: Int64
  package var aaguid = Data()
  /// By name, so that one from a later release is written back as it was.
  package var abilities: [String] = []
  /// The key shows the credential only after verification (credProtect 3).
  package var isHidden = false
  /// It was enrolled on a card reader, so a request waits for it to be tapped.
  package var isCard: Bool?
  package var vault: VaultAccess?
  /// The one in use comes first.
  package var ageRecipients: [AgeRecipient]?
  /// Its age identity for a touch alone, encrypted to the one that it gives after verifying.
  package var sealedAgeIdentity: Data?
  /// A reset retired it. That needs no approval, so it says nothing about other machines.
  package var isForgotten: Bool?

  package init(
    name: String, credential: Credential, policy: Policy, model: String, enrolledAt: Int64,
    abilities: [KeyAbility] = []
  ) {
    id = randomBytes(9).base64EncodedString()
    self.enrolledAt = enrolledAt
    self.abilities = abilities.map(\.rawValue)
    self.name = name
    self.credential = credential
    self.policy = policy
    self.model = model
  }

  package func has(_ ability: KeyAbility) -> Bool { abilities.contains(ability.rawValue) }

  /// The id is written into the vault as one word, so an edited one could add a reader.
  package var isSound: Bool {
    credential.isSound && id.utf8.count == 12 && id.isAlphanumeric(or: "+/")
  }
}
