import KeyGateProof
import KeyGateStore

/// What the agent holds for this person. None of it is secret.
public struct Remembered: Equatable, Sendable {
  /// Secrets that are read with no touch.
  public struct Lease: Equatable, Sendable {
    /// Their names, or `any age file` for a lease on the key's age identity.
    public let secrets: [String]
    public let timeLeft: Duration
    /// The key whose approval opened it.
    public let keyName: String
    /// The strongest policy that it covers.
    public let strength: Policy
    /// Whether it serves this process, and not just another terminal or program.
    public let servesThisProcess: Bool
    /// Whether the `lease` setting opened it, for all of the person's programs.
    public let isEveryday: Bool
    /// The patterns of which `secrets` has every match in the vault.
    let completePatterns: [String]

    /// Whether the vault has no other secret under `folder`. An empty one stands for the whole vault.
    package func hasEverySecret(under folder: String) -> Bool {
      ["", folder].contains { completePatterns.contains(SecretPattern.descendants(of: $0).text) }
    }
  }

  /// A PIN that need not be typed.
  public struct PIN: Equatable, Sendable {
    public let keyName: String
    public let timeLeft: Duration
  }

  public private(set) var leases: [Lease] = []
  public private(set) var pins: [PIN] = []
  /// The key whose removal would lock the screen.
  public private(set) var watchedKeyName: String?

  package init() {}

  init(_ items: [HeldItem]) {
    for item in items {
      switch item {
      case .lease(
        let names, let complete, let seconds, let keyName, let policy, let servesPeer,
        let isEveryday):
        leases.append(
          Lease(
            secrets: names, timeLeft: .seconds(seconds), keyName: keyName, strength: policy,
            servesThisProcess: servesPeer, isEveryday: isEveryday, completePatterns: complete))
      case .pin(let seconds, let keyName):
        pins.append(PIN(keyName: keyName, timeLeft: .seconds(seconds)))
      case .watchedKey(let name): watchedKeyName = name
      }
    }
  }
}
