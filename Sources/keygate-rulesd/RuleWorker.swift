import CLinux
import Glibc
import KeyGateEngine
import KeyGateModel
import KeyGateOS
import KeyGateRemote
import KeyGateRules
import KeyGateVault
import KeyGateWire

/// Takes one call of a rule from its checks to its command's end, in a process of its own.
///
/// No grace window, lease or remembered PIN is looked at on this path.
struct RuleWorker {
  private let connection: CallerConnection
  private let call: RuleCall
  private let engine: Engine

  /// `keygate` is the path of that program, which shows the request on the desktop.
  static func serve(_ channel: Channel, keygate: String) {
    do {
      let connection = try CallerConnection(channel)
      defer { Children.endAll() }
      guard let call = try connection.receiveCall() else {
        let list = try connection.exitingOnDeparture { try RuleList(for: connection.account) }
        return try channel.send(RuleNews.rules(list))
      }
      let locations = Locations.system(connection.account)
      let engine = Engine(locations, settings: try Settings(at: locations))
      try RuleWorker(connection: connection, call: call, engine: engine).run(keygate: keygate)
    } catch { try? channel.send(RuleNews.failed(RelayedError(error))) }
  }

  private func run(keygate: String) throws {
    let plan = try checkedPlan()
    let display = try DisplayProcess(keygate, for: connection, call)
    let caller = try RuleInteraction(call, connection, display, engine.settings).caller(for: plan)
    let command: RunningCommand
    do { command = try approveAndStart(plan, for: caller, display) } catch {
      try? display.channel.send(RuleNews.failed(RelayedError(error)))
      display.channel.hangUp()
      throw error
    }

    let ending = command.awaitEnd()
    display.channel.hangUp()
    Children.endAll()
    log(ending.text, after: caller.request(for: plan.action))
    guard case .ended(let status) = ending else { throw KeyGateError.serviceStopped }
    try command.finishOutput()
    try connection.channel.send(RuleNews.ended(waitStatus: status))
  }

  private func checkedPlan() throws -> RulePlan {
    do {
      return try connection.exitingOnDeparture { try RulePlan(call, by: connection.account) }
    } catch {
      let typed = ([call.rule] + call.values).map { Array($0.utf8).shellQuoted }
      let request = Request(
        .askForRule(typed: typed.joined(separator: " ")), reason: call.reason,
        policy: engine.settings.policy, requester: connection.requester)
      try? engine.log.record(.refused, request: request, detail: KeyGateError(error).code.rawValue)
      throw error
    }
  }

  /// One signature approves the command and opens the vault.
  private func approveAndStart(_ plan: RulePlan, for caller: Caller, _ display: DisplayProcess)
    throws -> RunningCommand
  {
    let needsVault = !plan.rule.secrets.isEmpty
    let forwardedKey = ForwardedKey(
      in: try engine.keys.load(), isOverSSH: call.isOverSSH,
      over: try connection.receiveAgent(of: call), for: "rule \(call.rule) as \(plan.account.name)")
    if forwardedKey == nil { _ = try engine.keys.enrolled() }
    if forwardedKey != nil, needsVault { throw KeyGateError.vaultNeedsAttachedKey }
    if needsVault { try VaultFile(engine).checkIsUsable() }
    // No key is opened early: the wait for a person would keep it from every other user.
    let session = try Session(plan.action, for: caller, on: engine)
    let proof = try Withdrawals(engine).counting {
      if let forwardedKey { return try forwardedKey.approve(in: session) }
      return needsVault ? try session.approveOpeningVault() : try session.approve()
    }
    do {
      let vault = needsVault ? try session.openVault(after: proof) : nil
      let secrets = try vault.map { try SecretSelection(plan.action).values(in: $0.contents) }
      // The wait may have been long, and root may have changed its mind.
      guard try plan == RulePlan(call, by: connection.account) else { throw KeyGateError.changed }
      try connection.departure.check()
      let command = try RunningCommand(
        plan, with: Permit(proof.approval), secrets: secrets ?? [:], for: connection,
        hasOneOutput: call.hasOneOutput)
      try? display.channel.send(RuleNews.approved)
      return command
    } catch {
      log(
        "not started: \(KeyGateError(error).code.rawValue)", after: caller.request(for: plan.action)
      )
      throw error
    }
  }

  /// Best effort: the approval is in the log already, and the command cannot be taken back.
  private func log(_ outcome: String, after request: Request) {
    try? engine.log.record(.finished, request: request, detail: outcome)
    let line = "user=\(connection.account.name) \(request.summary): \(outcome)"
    keygate_syslog(LOG_AUTHPRIV | LOG_NOTICE, line.escaped)
  }
}

extension CallerConnection {
  /// For work that leaves nothing to tidy up. Each of a rule's patterns has its own limit, and a caller
  /// who has gone must not keep root at work on them all.
  fileprivate func exitingOnDeparture<Value>(_ work: () throws -> Value) throws -> Value {
    let finished = try Cancellation()
    let watcher = try WorkerThread { [departure] in
      do {
        _ = try finished.wait(for: departure.descriptor.raw, until: nil)
        // An ordinary check ends well within this, and its refusal is then logged.
        try finished.sleep(for: .milliseconds(300))
      } catch { return }
      _exit(0)
    }
    defer {
      finished.cancel()
      watcher.join()
    }
    return try work()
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
