import FoundationEssentials
import KeyGateAgent
import KeyGateLogins
import KeyGateOS
import KeyGateProof
import KeyGateStore
import KeyGateVault
import KeyGateWire

/// The `lease` setting at work: what a touch for secrets also does, and why the key is needed.
struct EverydayLeasing {
  /// Why the lease does not cover a request.
  enum Gap {
    case isGuard
    case ageFiles
    case leftOut([String])
    case weakerPolicy(Policy)
    case tooLarge
    case noAgent

    var text: String {
      switch self {
      case .isGuard: "Your lease does not cover guards"
      case .ageFiles: "Your lease does not cover age files"
      case .leftOut(let names):
        "Your lease leaves out \(names.joined(separator: ", ").shortened(to: 200))"
      case .weakerPolicy(let policy): "Your lease was opened with only the policy \(policy)"
      case .tooLarge: "Your everyday secrets are too large for a lease"
      case .noAgent: "No lease can be opened here, and `keygate doctor` says why"
      }
    }
  }

  /// What the next touch does to the lease.
  struct Plan {
    fileprivate var sentences: [String] = []
    fileprivate var opensLease = false
    fileprivate var filesToAccept: Data?
    /// It keeps the agent running while the person is asked.
    fileprivate var connection: Channel?

    /// For the prompt, after the action's own words.
    var text: String { sentences.joined(separator: ". ") }
  }

  private let agent: AgentClient
  private let length: Duration
  private let secrets: EverydaySecrets

  /// Nil while the setting is off.
  init?(_ agent: AgentClient?, _ settings: Settings) {
    guard let agent, settings.lease > .zero else { return nil }
    self.agent = agent
    length = settings.lease
    secrets = EverydaySecrets(settings)
  }

  /// For a request that the agent has not answered, and whose turn it is.
  func plan(for use: LeaseUse) -> Plan {
    guard !use.isGuard else { return Plan(sentences: [Gap.isGuard.text]) }
    let selection = SecretSelection(use.action)
    let leftOut = selection.patterns.filter { !secrets.contains($0) }.map(\.text)
    var plan = Plan()
    if selection.includesAgeFiles { plan.sentences.append(Gap.ageFiles.text) }
    if !leftOut.isEmpty { plan.sentences.append(Gap.leftOut(leftOut).text) }
    guard leftOut.count < selection.patterns.count else { return plan }

    plan.connection = try? agent.start()
    guard plan.connection != nil else { return Plan(sentences: [Gap.noAgent.text]) }
    let state = agent.everydayState
    guard state?.isTooLarge != true else { return Plan(sentences: [Gap.tooLarge.text]) }
    if let state, state.strength < use.policy {
      plan.sentences.append(Gap.weakerPolicy(state.strength).text)
    }
    plan.opensLease = state.map { $0.strength < use.policy } ?? true
    if plan.opensLease {
      plan.sentences.append(
        "This also lets all your programs read your everyday secrets (\(secrets.text)) "
          + "with no touch for \(length.shortText)")
    }
    if let digest = use.digestOfRiskyFiles,
      plan.opensLease || state?.acceptedFiles.contains(digest) != true
    {
      plan.filesToAccept = digest
      plan.sentences.append("A file that changes which code runs asks once for its contents")
    }
    if plan.sentences.isEmpty {
      // All that is left is a folder with single secrets that the setting leaves out.
      let folders = selection.patterns.map(\.text).filter { $0.hasSuffix("*") }
      plan.sentences.append(Gap.leftOut(folders.map { "part of \($0)" }).text)
    }
    return plan
  }

  /// A lease that cannot be kept is no reason to refuse what the person has approved.
  func carryOut(_ plan: Plan, with opened: OpenedSecrets, telling interaction: any Interaction)
    throws
  {
    guard let vault = opened.vault else { return }
    if plan.opensLease {
      let (leased, leftOut) = try split(vault.contents, stamp: vault.stamp)
      do {
        try agent.keep(everyday: leased, leftOut: leftOut, after: opened.approval)
        if agent.everydayState?.isTooLarge == true { throw KeyGateError.everydayTooLarge }
      } catch { interaction.report(.retrying(KeyGateError(error))) }
    }
    if let digest = plan.filesToAccept { agent.acceptFiles(withDigest: digest) }
  }

  /// Brings changed, new and synced secrets into an open lease.
  func follow(_ change: VaultChange) {
    guard let (leased, leftOut) = try? split(change.contents, stamp: change.newStamp) else {
      return
    }
    agent.renew(everyday: leased, leftOut: leftOut, from: change.oldStamp)
  }

  private func split(_ contents: VaultContents, stamp: [Int]) throws -> (
    leased: LeasedValues, leftOut: [String]
  ) {
    var values: [String: SecretBytes] = [:]
    var leftOut: [String] = []
    var size = 0
    // Once they are over the limit, copying more would only take memory.
    for name in contents.names where size <= LeasedValues.sizeLimit {
      guard secrets.contains(name) else {
        leftOut.append(name)
        continue
      }
      let value = try contents.value(of: name)
      values[name] = value
      size += value.count
    }
    guard size <= LeasedValues.sizeLimit else { return (LeasedValues(values, vault: stamp), []) }
    return (LeasedValues(try contents.joiningLogins(in: values), vault: stamp), leftOut)
  }
}

extension ContextCall {
  var everyday: EverydayLeasing? { EverydayLeasing(agent, engine.settings) }
}

extension KeyGateError {
  fileprivate static let everydayTooLarge = Self(
    .limitExceeded,
    "Note: your everyday secrets are too large for the agent, so each read will ask. "
      + "It holds 4 MiB, within `ulimit -l`. Leave large ones out with the setting `lease-secrets`.",
    hint: "")
}
