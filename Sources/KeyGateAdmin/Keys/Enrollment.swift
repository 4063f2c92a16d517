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

/// Enrols keys.
package struct KeyEnroller {
  private let engine: Engine

  package init(_ engine: Engine) {
    self.engine = engine
  }

  /// It never depends on the host name, and is no domain, so no web site can claim it.
  private var relyingParty: String {
    engine.locations.account == nil ? "keygate:user" : "keygate:system"
  }

  /// Enrols the attached key that is not enrolled yet, once an enrolled key, if any, approves.
  package func enroll(name: String?, policy: Policy, for caller: Caller) throws -> Enrollment {
    try engine.keys.load().checkRoom(forName: name)
    let session = try Session(.enrollKey(named: name), for: caller, on: engine)
    let keyring = try engine.keys.load()
    // An imported credential cannot open secrets, so its key may be enrolled afresh.
    let maker = CredentialMaker(
      enrolled: keyring.keys.filter { $0.credential.relyingParty == relyingParty },
      relyingParty: relyingParty, policy: policy)

    var vault: Result<OpenVault, KeyGateError>? =
      try VaultFile(engine).exists ? .failure(.vaultNeedsRecovery) : nil
    if !keyring.keys.isEmpty {
      if caller.patience == .none {
        try maker.checkForNewKey(on: engine.source, caller.cancellation)
      }
      session.ask(.approveEnrollment, policy: caller.policy)
      let approval = try session.approve(secret: vault == nil ? nil : VaultKeyUse.openIfAble)
      if vault != nil {
        vault = Result { try session.openVault(after: approval) }.mapError(KeyGateError.init)
        try caller.cancellation.check()
      }
    }

    // Until it is saved the new key approves nothing, so a missed touch is no failed attempt.
    session.caller.isUnattended = true
    session.ask(.makeCredential, policy: policy)
    let made = try session.attempt { maker.ask }
    var key = made.record(
      named: name ?? keyring.freeName(like: made.node.product), policy: policy, at: engine.now())

    if case .success(let open) = vault,
      let obstacle = made.obstacle(toVault: open.contents.policy, key.name)
    {
      vault = .failure(obstacle)
    }
    let joining = try? vault?.get()
    session.ask(.proveCredential, policy: policy)
    let proof = try session.prove(
      among: [key], secret: joining.map { VaultKeyUse.join($0.contents.policy) }, on: made.node)
    try engine.keys.update { try $0.add(key) }
    try engine.log.record(proof)
    try engine.log.record(.enrolled, key: key.name)

    if let joining {
      do {
        let reader = try session.reader(from: proof, policy: joining.contents.policy)
        try VaultReaders(engine).admit(reader, to: joining)
        key.vault = reader.access
      } catch { vault = .failure(KeyGateError(error)) }
    }
    return Enrollment(
      key: EnrolledKey(key, ledger: try engine.attempts.load()), vaultObstacle: vault?.failure)
  }
}
