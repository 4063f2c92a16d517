import KeyGateEngine
import KeyGateModel
import KeyGateOS
import KeyGateVault

/// The result of enrolling a key.
public struct Enrollment: Sendable {
  public let key: EnrolledKey
  /// Why the key cannot open the existing vault, if it cannot. It still works as a gate.
  public let vaultObstacle: KeyGateError?
}

extension Gate {
  /// It never depends on the host name, and is no domain, so no web site can claim it.
  package var relyingParty: String { locations.account == nil ? "keygate:user" : "keygate:system" }

  /// Enrols the attached key that is not enrolled yet, once an enrolled key, if any, approves.
  package func enroll(
    name: String?, policy: Policy, _ request: Request, with interaction: any Interaction,
    cancellation: Cancellation
  ) throws -> Enrollment {
    try loadKeyring().checkRoom(forName: name)
    let session = try Session(self, request, interaction, cancellation)
    let keyring = try loadKeyring()
    // An imported credential cannot open secrets, so its key may be enrolled afresh.
    let maker = CredentialMaker(
      enrolled: keyring.keys.filter { $0.credential.relyingParty == relyingParty },
      relyingParty: relyingParty, policy: policy)

    var vault: Result<OpenVault, KeyGateError>? =
      try hasVault() ? .failure(.vaultNeedsRecovery) : nil
    if !keyring.keys.isEmpty {
      if request.patience == .none { try maker.checkForNewKey(on: source, cancellation) }
      session.ask("Approve enrolling another key, with an enrolled one", policy: request.policy)
      let approval = try session.approve(secret: vault == nil ? nil : VaultKeyUse.openIfAble)
      if vault != nil {
        vault = Result { try session.openVault(after: approval) }.mapError(KeyGateError.init)
        try cancellation.check()
      }
    }

    // Until it is saved the new key approves nothing, so a missed touch is no failed attempt.
    session.request.isUnattended = true
    session.ask("Enrol the new key (step 1 of 2)", policy: policy)
    let made = try session.attempt(maker.ask) { _, _ in }
    var key = made.record(named: name ?? keyring.freeName(like: made.node.product), policy: policy)

    if case .success(let open) = vault,
      let obstacle = made.obstacle(toVault: open.contents.policy, key.name)
    {
      vault = .failure(obstacle)
    }
    let joining = try? vault?.get()
    session.ask("Prove that the new key works (step 2 of 2)", policy: policy)
    let proof = try session.prove(
      among: [key], secret: joining.map { VaultKeyUse.join($0.contents.policy) }, on: made.node)
    try updateKeyring { try $0.add(key) }
    try log(proof)
    try log(.enrolled, key: key.name)

    if let joining {
      do {
        let reader = try session.reader(from: proof, policy: joining.contents.policy)
        try admit(reader, to: joining)
        key.vault = reader.access
      } catch { vault = .failure(KeyGateError(error)) }
    }
    return Enrollment(
      key: EnrolledKey(key, ledger: try loadLedger()), vaultObstacle: vault?.failure)
  }
}
