import KeyGateKeys
import KeyGateOS
import KeyGatePAMEditor
import KeyGateProof
import KeyGateStore
import KeyGateVault

/// The result of enrolling a key.
public struct Enrollment: Sendable {
  public let key: EnrolledKey
  /// Why the key cannot open the existing vault, if it cannot. It still works as a gate.
  public let vaultObstacle: KeyGateError?
}

/// What a guided set-up adds to an enrolment, to save touches.
package struct EnrollmentExtras: Sendable {
  /// An enrolment that has just ended. Its approval then serves for this one too.
  package var predecessor: FinishedEnrollment?
  /// If there is no vault, the touch that proves the key makes one. This gets its recovery key.
  package var keepRecoveryKey: (@Sendable (SecretBytes) throws -> Void)?

  package init() {}
}

/// An enrolment, and what the next one needs in order to follow on from it.
package struct FinishedEnrollment: Sendable {
  private static let lifetime = 300.0

  package let enrollment: Enrollment
  fileprivate let vault: OpenVault?
  fileprivate let time: Moment
  fileprivate let graceEpoch: Int

  /// Like a grace window, it ends at `keygate lock` and at a lockout.
  fileprivate func holds(in engine: Engine) throws -> Bool {
    try engine.now().uptime - time.uptime < Self.lifetime
      && engine.attempts.load().attempts.allowsWindow(from: graceEpoch)
  }
}

/// Enrols keys.
package struct KeyEnroller {
  /// Nil where there is no vault.
  private typealias VaultAccess = Result<OpenVault, KeyGateError>?

  private let engine: Engine

  package init(_ engine: Engine) {
    self.engine = engine
  }

  private var relyingParty: String {
    engine.locations.account == nil ? Credential.userRelyingParty : Credential.systemRelyingParty
  }

  /// An imported credential cannot open secrets, so its key may be enrolled afresh. These may not.
  package func ownKeys() throws -> [KeyRecord] {
    try engine.keys.load().keys.filter { $0.credential.relyingParty == relyingParty }
  }

  /// Enrols the attached key that is not enrolled yet, once an enrolled key, if any, approves.
  package func enroll(
    name: String?, policy: Policy, extras: EnrollmentExtras = EnrollmentExtras(), for caller: Caller
  ) throws -> FinishedEnrollment {
    try engine.prepareForEnrollment()
    try engine.keys.load().checkRoom(forName: name)
    if extras.keepRecoveryKey != nil { try VaultReaders(engine).checkCanCreate() }
    let session = try KeySession(.enrollKey(named: name), for: caller, on: engine)
    let keyring = try engine.keys.load()
    let maker = CredentialMaker(
      enrolled: try ownKeys(),
      relyingParty: relyingParty, policy: policy)

    var vault: VaultAccess = try VaultFile(engine).exists ? .failure(.vaultNeedsRecovery) : nil
    if let predecessor = extras.predecessor, try predecessor.holds(in: engine) {
      vault = predecessor.vault.map { .success($0) } ?? vault
    } else if !keyring.keys.isEmpty {
      if caller.patience == .none {
        try maker.checkForNewKey(on: engine.source, caller.cancellation)
      }
      vault = try approve(in: session, openingVault: vault != nil)
    }

    // Until it is saved the new key approves nothing, so a missed touch is no failed attempt.
    session.caller.isUnattended = true
    session.ask(.makeCredential, policy: policy)
    let made = try session.attempt(maker.ask)
    let key = made.record(
      named: name ?? keyring.freeName(like: made.node.product), policy: policy, at: engine.now())
    if case .success(let open) = vault,
      let obstacle = made.obstacle(toVault: open.contents.policy, key.name)
    {
      vault = .failure(obstacle)
    }

    if let keepRecoveryKey = extras.keepRecoveryKey, made.info.hasHMACSecret {
      session.ask(.proveCredentialAndCreateVault, policy: policy)
      let proof = try proveAndSave(key, on: made.node, secret: .join(nil), in: session)
      vault = attemptOnVault {
        try $0.open(
          as: $0.createVault(from: proof, in: session, policy: nil, deliver: keepRecoveryKey))
      }
    } else {
      let joining = try? vault?.get()
      session.ask(.proveCredential, policy: policy)
      let proof = try proveAndSave(
        key, on: made.node, secret: joining.map { .join($0.contents.policy) }, in: session)
      if let joining {
        vault = attemptOnVault { readers in
          try readers.admit(
            session.reader(from: proof, policy: joining.contents.policy), to: joining)
          return joining
        }
      }
    }
    let saved = try engine.keys.load().keys.first { $0.id == key.id } ?? key
    let ledger = try engine.attempts.load()
    let enrollment = Enrollment(
      key: EnrolledKey(saved, ledger: ledger), vaultObstacle: vault?.failure)
    return FinishedEnrollment(
      enrollment: enrollment, vault: try? vault?.get(), time: engine.now(),
      graceEpoch: ledger.attempts.graceEpoch)
  }

  private func approve(in session: KeySession, openingVault: Bool) throws -> VaultAccess {
    session.ask(.approveEnrollment, policy: session.caller.policy)
    let approval = try session.approve(secret: openingVault ? VaultKeyUse.openIfAble : nil)
    guard openingVault else { return nil }
    let vault = attemptOnVault { _ in try session.openVault(after: approval) }
    try session.caller.cancellation.check()
    return vault
  }

  private func proveAndSave(
    _ key: KeyRecord, on node: KeyNode, secret: VaultKeyUse?, in session: KeySession
  )
    throws -> Proof
  {
    let proof = try session.approve(among: [key], secret: secret, on: node) { key in
      try engine.keys.update { try $0.add(key) }
      return key
    }
    try engine.log.record(.enrolled, key: key.name)
    return proof
  }

  /// A key that cannot use the vault still works as a gate, so such a failure is only reported.
  private func attemptOnVault(_ work: (VaultReaders) throws -> OpenVault) -> VaultAccess {
    Result { try work(VaultReaders(engine)) }.mapError(KeyGateError.init)
  }
}

extension Engine {
  /// Readies the system store for a new key. A user's own store needs nothing.
  func prepareForEnrollment() throws {
    guard let account = locations.account else { return }
    try SystemStore().prepare()
    try SystemStore().checkHasNotMoved(account)
  }
}
