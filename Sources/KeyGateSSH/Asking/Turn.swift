import KeyGateDesktop
import KeyGateKeys
import KeyGatePrompts
import KeyGateProof
import KeyGateWire

/// All that one request from an ssh needs in order to reach the person and their key.
struct Turn {
  let engine: Engine
  var caller: Caller
  private let terminal: SharedTerminal
  private let desktop: DesktopPrompts?

  /// `check` is called when the request has its turn. It throws if the person is not to be asked.
  init(
    for requester: Requester, on engine: Engine, _ terminal: SharedTerminal,
    _ desktop: DesktopPrompts?, check: @escaping () throws -> Void = {}
  ) {
    self.engine = engine
    self.terminal = terminal
    self.desktop = desktop
    let prompter = Prompter([desktop, PINDialog(terminal.cancellation), terminal])
    prompter.beforeConsent = {
      guard terminal.leadsAnywhere || desktop?.approver != nil || Notice.isAvailable else {
        throw KeyGateError.shownNowhere
      }
      try check()
    }
    caller = Caller(
      requester, policy: .touch, timeout: engine.settings.timeout, interaction: prompter,
      cancellation: terminal.cancellation)
    caller.queues = true
    if desktop?.approver != nil { caller.patience = .forKey }
  }

  /// Has the person say yes before the key blinks, as `ssh-add -c` asks.
  func requireConsent() {
    // `keygate approve` asks that of every request.
    guard desktop?.approver == nil else { return }
    terminal.asksForYes = true
  }
}

extension KeyGateError {
  fileprivate static let shownNowhere = Self(
    .notAllowed, "There is nowhere to show the request.", hint: "Run `keygate approve`.",
    cause: .shownNowhere)
}
