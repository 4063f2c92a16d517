import FoundationEssentials
import KeyGateAgent
import KeyGateKeys
import KeyGateOS
import KeyGateStore

/// The lease of the `lease` setting. It has every secret that `lease-secrets` covers.
struct EverydayLease: Sendable {
  private static let fileLimit = 256

  let lease: HeldLease
  /// The digests of the `.env` files that the person has been warned of.
  private(set) var acceptedFiles: [Data]
  private let patterns: [String]
  /// The vault's other names. Nil if the secrets did not fit, so that this only remembers that.
  private let leftOut: [String]?

  init(_ ticket: GraceTicket, _ names: EverydayNames, values: [SecretBytes], acceptedFiles: [Data])
    throws
  {
    let held = try? HeldLease(ticket, names.leased, values: values)
    lease = try held ?? HeldLease(ticket, names.leased.withoutSecrets, values: [])
    leftOut = held == nil ? nil : names.leftOut
    patterns = names.patterns
    self.acceptedFiles = acceptedFiles
  }

  var isTooLarge: Bool { leftOut == nil }

  /// The patterns of which it is known to have every match.
  var complete: [SecretPattern] { leftOut == [] ? [.descendants(of: "")] : [] }

  /// It shrinks when `lease` does, and ends at any change of `lease-secrets`.
  func window(in engine: Engine) -> GraceWindow? {
    guard patterns == engine.settings.leaseSecrets else { return nil }
    return engine.grace.window(of: lease.ticket, atMost: engine.settings.lease)
  }

  func serves(_ use: LeaseUse) -> Bool {
    use.action.mayBeRemembered && !use.isGuard && lease.ticket.strength >= use.policy
      && use.digestOfRiskyFiles.map(acceptedFiles.contains) != false
  }

  /// The secrets that `pattern` matches in the vault. Nil if any of them is left out, or might be.
  func secrets(matching pattern: SecretPattern, among everyday: EverydaySecrets)
    -> [String: SecretBytes]?
  {
    guard let leftOut else { return nil }
    let held = lease.heldSecrets(matching: pattern)
    // Nothing here may tell a program whether a secret exists that the setting leaves out.
    guard everyday.contains(pattern) || !held.isEmpty else { return nil }
    if case .name = pattern { return held }
    return leftOut.contains(where: pattern.matches) ? nil : held
  }

  mutating func accept(filesWithDigest digest: Data) {
    acceptedFiles = acceptedFiles.suffix(Self.fileLimit - 1) + [digest]
  }
}
