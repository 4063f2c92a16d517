import Glibc
import KeyGateMonitor
import KeyGateOS
import KeyGateProof
import KeyGateRules
import KeyGateWire

/// Takes one call of a rule from its checks to its command's end, in a process of its own.
///
/// No grace window, lease or remembered PIN is looked at on this path.
struct RuleWorker {
  private let connection: CallerConnection
  private let call: RuleCall
  private let store: Store
  private let sandbox: any Sandbox
  private let matcher: Matcher

  static func serve(_ channel: Channel, _ sandbox: any Sandbox) {
    do {
      let connection = try CallerConnection(channel)
      defer { Descendants.endAll() }
      let matcher = Matcher(in: sandbox, connection.departure)
      var request = try connection.receiveRequest(through: sandbox)
      switch try request.word() as RuleRequestKind {
      case .list:
        let list = try matcher.matching { try RuleList(for: connection.account, $0) }
        try channel.send(RuleReply.rules(list))
      case .check:
        try sandbox.check([.asker, .reader, .matcher, .opener, .masker])
        try channel.send(RuleReply.sandboxWorks)
      case .run:
        let locations = Locations.system(connection.account)
        let worker = try RuleWorker(
          connection: connection, call: RuleCall(from: &request),
          store: Store(locations, settings: Settings(at: locations)), sandbox: sandbox,
          matcher: matcher)
        try worker.run()
      }
    } catch {
      let failure = RelayedError(error, status: (error as? CannotStart)?.status ?? 125)
      try? channel.send(RuleReply.failed(failure))
    }
  }

  private func run() throws {
    let plan = try checkedPlan()
    let masker = try Masker(in: sandbox)
    let display = try DisplayProcess(for: connection, call)
    var caller = display.caller(of: plan, call, connection, store.settings)
    caller.observers = [store.keepPINShape]
    let command: RunningCommand
    do { command = try approveAndStart(plan, for: caller, masker) } catch {
      try? display.channel.send(PromptMessage.failed(RelayedError(error)))
      display.channel.hangUp()
      throw error
    }
    try? display.channel.send(PromptMessage.approved)

    let ending = command.awaitEnd()
    display.channel.hangUp()
    Descendants.endAll(but: Set([masker.process].compactMap { $0 }))
    log(ending.text, after: caller.request(for: plan.action))
    guard case .ended(let status) = ending else { throw KeyGateError.serviceStopped }
    try masker.finish(connection.departure)
    try connection.channel.send(RuleReply.ended(waitStatus: status))
  }

  private func currentPlan() throws -> RulePlan {
    try matcher.matching { try RulePlan(call, by: connection.account, $0) }
  }

  private func checkedPlan() throws -> RulePlan {
    do { return try currentPlan() } catch {
      let typed = ([call.rule] + call.values).map { Array($0.utf8).shellQuoted }
      let request = Request(
        Action(.runRule, "Ask for a rule", command: typed.joined(separator: " ")),
        reason: call.reason, policy: store.settings.policy, requester: connection.requester)
      try? store.log.record(.refused, request: request, detail: KeyGateError(error).code.rawValue)
      throw error
    }
  }

  /// One signature approves the command and opens the vault.
  private func approveAndStart(_ plan: RulePlan, for caller: Caller, _ masker: Masker) throws
    -> RunningCommand
  {
    let names = plan.rule.secretNames
    let agent = try connection.receiveAgent(of: call)
    let forwardedKey = ForwardedKey(
      in: try store.keys.load(), isOverSSH: call.isOverSSH,
      for: "rule \(call.rule) as \(plan.account.name)")
    if forwardedKey == nil { _ = try store.keys.enrolled() }
    if forwardedKey != nil, !names.isEmpty { throw KeyGateError.vaultNeedsAttachedKey }
    let opener =
      names.isEmpty ? nil : try Opener(of: names, in: store, sandbox, caller.cancellation)

    let session = try Session(plan.action, for: caller, in: store)
    defer { withExtendedLifetime((session, opener)) {} }
    let proof = try Withdrawals(store).counting(from: caller.origin) {
      try forwardedKey?.approve(in: session, over: agent, sandbox)
        ?? session.approve(for: opener == nil ? .approve : .openVault, sandbox)
    }
    do {
      let secrets = try opener?.secrets(after: proof, in: session, sandbox) ?? [:]
      // The wait may have been long, and root may have changed its mind.
      guard try plan == currentPlan() else { throw KeyGateError.changed }
      try connection.departure.check()
      return try RunningCommand(
        plan, with: proof, secrets: secrets, masker, for: connection,
        hasOneOutput: call.hasOneOutput)
    } catch {
      log(
        "not started: \(KeyGateError(error).code.rawValue)", after: caller.request(for: plan.action)
      )
      throw error
    }
  }

  /// Best effort: the approval is in the log already, and the command cannot be taken back.
  private func log(_ outcome: String, after request: Request) {
    try? store.log.record(.finished, request: request, detail: outcome)
    RootService.log("user=\(connection.account.name) \(request.summary): \(outcome)".escaped)
  }
}

extension KeyGateError {
  fileprivate static let changed = KeyGateError(
    .conflict, "The rule or its program changed while you were being asked, so nothing ran.",
    hint: "If that was an upgrade, ask again.")

  fileprivate static let vaultNeedsAttachedKey = KeyGateError(
    .secretsUnsupported,
    "This rule has secrets, and a key that answers through SSH cannot open a vault.",
    hint: "On a server, keep the secret in a file that only the rule's account can read.")

  /// Only a caller that is still there reads it.
  fileprivate static let serviceStopped = KeyGateError(
    .serviceUnavailable, "The rule service was stopped, and it ended the command.",
    hint: "Check how far the command got before you run it again.")
}
