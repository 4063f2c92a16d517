import FoundationEssentials
import KeyGateProof

/// An enrolled key.
public struct EnrolledKey: Equatable, Sendable {
  public let name: String
  /// The product name that the key gave when it was enrolled.
  public let model: String
  /// The least that this key's credential ever accepts.
  public let policy: Policy
  /// What the key could do when it was enrolled, or last changed through KeyGate.
  public let abilities: [KeyAbility]
  /// Whether the key has been added to the vault.
  public let opensVault: Bool
  /// What the vault asks of this key, if it has been added.
  public let vaultPolicy: Policy?
  /// The vault's policy asks for a PIN or fingerprint, but whoever has this key and the files needs
  /// neither. If ``vaultPolicy`` is `touch`, the key joined on a machine that had not heard of the
  /// policy yet. Otherwise its firmware gives the same secret with and without verification.
  public let opensVaultUnverified: Bool
  /// False for an imported credential that no key has signed with yet.
  public let isProven: Bool
  public let enrolledAt: Date
  public let lastUsed: Date?
  /// What decrypting for its age recipient asks. Nil until that has been worked out.
  package let agePolicy: Policy?
  package let isCard: Bool

  /// For a key that opens the vault by touch alone, against the vault's policy.
  package static let adviceToRejoin =
    "Plug it in, and set the vault's policy again, as with `keygate secret policy verify`."

  package init(_ record: KeyRecord, ledger: Ledger) {
    name = record.name.escaped
    model = record.model.escaped
    policy = record.policy
    abilities = record.knownAbilities
    opensVault = record.vault != nil
    vaultPolicy = record.vault?.policy
    agePolicy = record.ageRecipients?.first?.access.policy
    isCard = ledger.isCard(record)
    opensVaultUnverified = record.vault?.ignoresVerification == true
    isProven =
      ![KeyRecord.importedModel, KeyRecord.importedRemoteModel].contains(record.model)
      || ledger.lastUse(of: record) != nil
    enrolledAt = Date(timeIntervalSince1970: Double(record.enrolledAt))
    lastUsed = ledger.lastUse(of: record).map { Date(timeIntervalSince1970: Double($0.time)) }
  }
}

extension KeyRecord {
  package static let importedModel = "imported from pam_u2f"

  package static let importedRemoteModel = "imported with import-ssh"

  package var knownAbilities: [KeyAbility] {
    abilities.map { KeyAbility(rawValue: $0) ?? .unknown }
  }
}
