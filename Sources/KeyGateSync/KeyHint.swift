import FoundationEssentials
import KeyGateProof
import KeyGateVault

/// How to ask one key for the identity that opens the copies in a sync folder.
///
/// It lies there in clear, so it holds no name, and nothing in it is trusted. A false one leads to an
/// identity that opens nothing.
struct KeyHint: Codable, Equatable {
  private var version = 1
  let id: String
  private let credential: Credential
  private let aaguid: Data
  private let isHidden: Bool
  private let policy: Policy
  private let access: KeyRecord.VaultAccess

  /// Nil for a key that is no reader.
  init?(_ key: KeyRecord) {
    guard let vault = key.vault else { return nil }
    id = key.id
    credential = key.credential
    aaguid = key.aaguid
    isHidden = key.isHidden
    policy = key.policy
    access = KeyRecord.VaultAccess(policy: vault.policy, verified: vault.verified)
  }

  /// For either of a key's two identities, whichever it is asked for now.
  init?(_ key: KeyRecord, verified: Bool) {
    var key = key
    key.vault = KeyRecord.VaultAccess(policy: verified ? .verify : .touch, verified: verified)
    self.init(key)
  }

  init?(json: Data) {
    guard let hint = try? JSONDecoder().decode(Self.self, from: json), hint.version == 1,
      hint.credential.relyingParty == Credential.userRelyingParty, hint.record(among: []).isSound
    else { return nil }
    self = hint
  }

  var isVerified: Bool { access.verified }

  /// Whether the vault knows the identity that this stands for. If not, it is ahead of its copy.
  func isKnown(to list: AccessList) -> Bool {
    let identities = list.identities(ofKey: id)
    guard identities.count == 1 else {
      return identities.count > 1 || list.removedKeys.contains(id)
    }
    let isDropped = !list.readers.contains(identities[0])
    return isDropped || list.isVerified(identities[0]) == isVerified
  }

  /// The key to ask. What is known of an enrolled key counts for more than the hint.
  func record(among enrolled: [KeyRecord]) -> KeyRecord {
    var key = KeyRecord(
      name: "your key", credential: credential, policy: policy, model: "", enrolledAt: 0,
      abilities: [.secrets])
    key.id = id
    key.aaguid = aaguid
    key.isHidden = isHidden
    key = enrolled.first { $0.id == id || $0.credential == credential } ?? key
    key.vault = access
    return key
  }
}
