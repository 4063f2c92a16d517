import KeyGateDesktop
import KeyGateKeys
import KeyGateOS
import KeyGatePrompts
import KeyGateProof
import KeyGateRemote
import KeyGateWire

/// All that one request from an ssh needs in order to reach the person and their key.
struct Turn {
  let engine: Engine
  var caller: Caller
  let prompter: Prompter
  private let terminal: SharedTerminal
  private let desktop: DesktopPrompts?

  /// It throws where the request would be shown nowhere.
  init(
    for requester: Requester, on engine: Engine, _ terminal: SharedTerminal,
    _ desktop: DesktopPrompts?
  ) throws {
    guard terminal.leadsAnywhere || desktop?.approver != nil || Notice.isAvailable else {
      throw LaptopRefusal.unseen
    }
    self.engine = engine
    self.terminal = terminal
    self.desktop = desktop
    prompter = Prompter([desktop, PINDialog(terminal.cancellation), terminal])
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
