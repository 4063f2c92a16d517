import Glibc
import KeyGateMonitor
import KeyGateOS
import KeyGateProof
import KeyGateRules
import KeyGateWire

/// `keygate rule display`, run as the caller's user. It reaches `keygate approve` and the desktop, so
/// that root never connects to a socket of the user's.
struct DisplayProcess {
  /// How long it may take, once it has started, over what needs no person.
  private static let patience = Duration.seconds(10)

  let channel: Channel
  /// Whether `keygate approve` runs.
  private let hasApprover: Bool
  /// Fires when the display or the caller goes away. The notice's Cancel button ends the display.
  private let stops: CombinedCancellation

  /// The `keygate` that was installed with this service, or built beside it.
  private static func findKeygate() -> String {
    let folder = String(decoding: programPath().folder, as: UTF8.self)
    let candidates = ["\(folder)/keygate", "\(folder)/../bin/keygate"]
    return candidates.first { access($0, X_OK) == 0 } ?? "/usr/bin/keygate"
  }

  init(for connection: CallerConnection, _ call: RuleCall) throws {
    let keygate = Self.findKeygate()
    do {
      channel = try Self.start(keygate, as: connection.account, call)
      let greetings = [false, true].map { RuleNotice.ready(hasApprover: $0) }
      let first = try channel.receive(
        oneOf: greetings, by: .now + SandboxedChild.patience, connection.departure)
      hasApprover = if case .ready(hasApprover: true) = first.message { true } else { false }
    } catch let error as SystemError {
      throw KeyGateError(
        .serviceUnavailable, "\(keygate) could not show the request: \(error.text).",
        hint: "An administrator should install KeyGate again.")
    }
    stops = try CombinedCancellation()
    try stops.include(connection.departure)
    try stops.includeHangUp(of: channel.socket)
  }

  /// The request is shown twice: to its caller, and here, where the caller has no say. Neither is
  /// known to be a person, so neither is asked to spend one of the key's last PIN tries.
  func caller(
    of plan: RulePlan, _ call: RuleCall, _ connection: CallerConnection, _ settings: Settings
  )
    -> Caller
  {
    let own = RelayedPlace(
      call.hasTerminal ? .terminal : .output, over: connection.channel, patience: Self.patience,
      stops.cancellation)
    let display = RelayedPlace(.desktop, over: channel, patience: Self.patience, stops.cancellation)
    display.asksForConsent = hasApprover && !call.hasTerminal
    let chain = connection.requester.chain.joined(separator: " < ")
    for place in [own, display] { place.caller = "\(connection.account.name), through \(chain)" }

    var caller = Caller(
      connection.requester, policy: max(plan.rule.policy ?? settings.policy, call.policy ?? .touch),
      timeout: call.seconds.map { .seconds($0) } ?? settings.timeout,
      interaction: Prompter([own, display]), cancellation: stops.cancellation)
    caller.reason = call.reason
    if !call.hasTerminal { caller.origin = hasApprover ? .backgroundWithApprover : .background }
    caller.queues = call.queues || settings.queue || display.asksForConsent
    if call.hasTerminal || display.asksForConsent { caller.patience = .forKey }
    if call.waits { caller.patience = .forEverything }
    return caller
  }

  private static func start(_ keygate: String, as account: Account, _ call: RuleCall) throws
    -> Channel
  {
    let (own, other) = try Descriptor.socketPair()
    let nothing = try Descriptor(open("/dev/null", O_WRONLY | O_CLOEXEC))

    // A caller must not be able to send the display somewhere else, so its word is the last resort.
    let usual = "/run/user/\(account.id)"
    let runtime = access(usual, F_OK) == 0 ? usual : call.runtimeFolder ?? usual
    let variables = RuleVariable.entries(for: account, calledBy: account)
    _ = try Spawn(
      [keygate, "rule", "display"], as: account,
      environment: (variables + ["XDG_RUNTIME_DIR=\(runtime)"]).map { SecretBytes($0) },
      streams: [other, nothing, nothing]
    ).start()
    return try Channel(toAnyUser: own, limits: .narrow)
  }
}
