import KeyGateMonitor
import KeyGateOS
import KeyGateProof
import KeyGateRules

/// The child that opens the caller's root-held vault. It gets the vault only after the proof.
struct Opener {
  private let child: SandboxedChild
  private let names: [String]
  private let store: Store

  /// Throws what can be known to fail before a touch is spent.
  init(of names: [String], in store: Store, _ sandbox: any Sandbox, _ cancellation: Cancellation)
    throws
  {
    self.names = names
    self.store = store
    child = try sandbox.start(.opener)
    child.send(
      try OpenerJob(
        path: store.locations.vault.path, vaultExists: store.locations.vault.open() != nil,
        hasReaders: store.keys.enrolled().contains { $0.vault != nil }, names: names,
        timeout: store.settings.timeout))
    _ = try child.result(cancellation)
  }

  /// The secrets by name. A key that joined the vault by touch alone, and has just verified the
  /// person, gives its secret only for a second touch.
  func secrets(after approval: Proof, in session: Session, _ sandbox: any Sandbox) throws
    -> [String: SecretBytes]
  {
    var secret = approval.answer.secret
    if secret == nil {
      session.ask(.openVaultByTouch, policy: .touch)
      secret = try session.approve(for: .openVault, among: [approval.key], sandbox).answer.secret
    }
    guard let secret, let vault = try store.locations.vault.open() else {
      throw KeyGateError.unreadable(store.locations.vault.path, "it or its key has gone")
    }
    child.send(parts: [secret])
    child.pass(vault)
    var fields = try child.result(
      within: store.settings.timeout + SandboxedChild.patience, session.caller.cancellation)
    return Dictionary(
      uniqueKeysWithValues: try names.map { ($0, try fields.secret(atMost: 1 << 20)) })
  }
}
