import FoundationEssentials
import KeyGateModel
import KeyGateOS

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

  init?(json: Data) {
    guard let hint = try? JSONDecoder().decode(Self.self, from: json), hint.version == 1,
      hint.credential.relyingParty == Credential.userRelyingParty, hint.record(among: []).isSound
    else { return nil }
    self = hint
  }

  var isVerified: Bool { access.verified }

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
