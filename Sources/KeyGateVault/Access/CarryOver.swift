import FoundationEssentials
import KeyGateCrypto
import KeyGateKeys
import KeyGateOS
import KeyGateProof

/// What a key opens by touch alone.
///
/// A key gives one hmac-secret for a touch and another once it has verified the person. A new PIN, a
/// finger or alwaysUv can make it verify always, which shuts these.
package struct OpenedByTouch: Equatable, Sendable {
  package let keyName: String
  package fileprivate(set) var hasVault: Bool
  package fileprivate(set) var hasAgeFiles: Bool

  /// Nil if there is nothing of the kind.
  package init?(by key: KeyRecord, on engine: Engine) throws {
    keyName = key.name
    hasVault = try key.vault?.verified == false && VaultFile(engine).exists
    hasAgeFiles = key.ageRecipientByTouch != nil && key.sealedAgeIdentity == nil
    guard hasVault || hasAgeFiles else { return nil }
  }

  /// In words, such as "your vault".
  package var text: String {
    let things = [hasVault ? "your vault" : nil, hasAgeFiles ? "your age files" : nil]
    return things.compactMap { $0 }.joined(separator: " and ")
  }
}

/// Holds what a key opens by touch alone while the key is changed, and hands that on to the secret
/// that the key gives afterwards.
package final class CarryOver {
  package let opened: OpenedByTouch
  /// Whether they were handed on, and so take a PIN or a finger from now on.
  package private(set) var isCarried = false

  private let session: KeySession
  private let node: KeyNode
  private let key: KeyRecord
  private let vault: OpenVault?
  private let ageSecret: SecretBytes?

  private var engine: Engine { session.engine }

  /// Takes a touch, before the change. `keys` are the credentials that the key on `node` may hold.
  /// Nil if it opens nothing by touch alone even now.
  package init?(from keys: [KeyRecord], on node: KeyNode, in session: KeySession) throws {
    session.ask(.holdForChange, policy: .touch)
    let proof = try unlessShut {
      try session.approve(among: keys, secret: AgeKeyUse.access(.byTouch), on: node, saving: { $0 })
    }
    guard let proof, var opened = try OpenedByTouch(by: proof.key, on: session.engine) else {
      return nil
    }
    let touches = KeyTouches(after: proof, in: session)
    // Opening the vault also gives it a copy of the age identity, for the recovery key.
    vault = opened.hasVault ? try unlessShut(touches.openVault) : nil
    ageSecret =
      opened.hasAgeFiles
      ? try unlessShut { try touches.ageIdentity(for: .byTouch, step: .holdForChange) } : nil
    guard vault != nil || ageSecret != nil else { return nil }
    opened.hasVault = vault != nil
    opened.hasAgeFiles = ageSecret != nil
    self.opened = opened
    self.session = session
    self.node = node
    key = proof.key
  }

  /// Has the key verify the person, and hands everything on. It is for a change that is sure to shut
  /// them, and comes before that, so that no interruption can.
  package func carry() throws {
    try handOn(to: askKey(.carryAcross, policy: .verify))
  }

  /// After the change: asks the key as it now wants to be asked, hands everything on if it verified
  /// the person, and throws unless what it gave opens all that it opened before.
  package func check() throws {
    let proof = try askKey(.checkAfterChange, policy: .touch)
    if proof.facts.userVerified, !isCarried { try handOn(to: proof) }

    guard let stored = try engine.keys.load().keys.first(where: { $0.id == key.id }) else {
      throw KeyGateError.keyNotEnrolled
    }
    let touches = KeyTouches(after: proof, as: stored, in: session)
    if vault != nil { _ = try touches.openVault() }
    guard ageSecret != nil else { return }
    let secret = try touches.ageIdentity(for: .byTouch, step: .checkAfterChange)
    guard try X25519Identity(secret).recipient == stored.ageRecipientByTouch?.recipient else {
      throw KeyGateError.ageIdentityOutOfReach
    }
  }

  /// What is held here may be the last way in, so a key that is missed or pulled out is asked again.
  private func askKey(_ step: Request.Step, policy: Policy) throws -> Proof {
    session.ask(step, policy: policy)
    func ask(on node: KeyNode?) throws -> Proof {
      try session.approve(among: [key], secret: VaultKeyUse.join(policy), on: node, saving: { $0 })
    }
    for node in [node, nil] {
      do { return try ask(on: node) } catch let error as KeyGateError
        where [.timedOut, .unplugged, .noKey].contains(error.code)
      {
        session.caller.interaction.report(.retrying(error))
      }
    }
    return try ask(on: nil)
  }

  /// `proof` holds the key's secrets after verifying: the vault's, and then age's.
  private func handOn(to proof: Proof) throws {
    guard let verifiedAgeSecret = proof.answer.secret?[32..<64] else {
      throw KeyGateError.secretsUnsupported(key.name)
    }
    if let ageSecret {
      let recipient = try X25519Identity(verifiedAgeSecret).recipient
      let sealed = try Age(engine.waitLimit).encrypt(ageSecret, to: recipient)
      try engine.keys.update { keyring in
        keyring.changeKeys {
          if $0.id == key.id { $0.sealedAgeIdentity = sealed.withUnsafeBytes { Data($0) } }
        }
      }
    }
    if let vault {
      let reader = try session.reader(from: proof, policy: vault.contents.policy)
      try VaultReaders(engine).admit(reader, to: vault, replacingTouchIdentity: true)
    }
    isCarried = true
  }
}

/// Nil if the key no longer gives the secret that `open` needs.
private func unlessShut<Value>(_ open: () throws -> Value) throws -> Value? {
  do { return try open() } catch let error as KeyGateError where error.code == .vaultOutOfReach {
    return nil
  }
}

extension KeyRecord {
  fileprivate var ageRecipientByTouch: AgeRecipient? {
    ageRecipients?.first { !$0.access.verified }
  }
}

extension KeyRecord.VaultAccess {
  fileprivate static let byTouch = Self(policy: .touch, verified: false)
}

extension Request.Step {
  fileprivate static let holdForChange = Self(
    "First, open your secrets as they are now",
    followsAction: true)
  fileprivate static let carryAcross = Self(
    "Next, carry your secrets across", followsAction: true)
  fileprivate static let checkAfterChange = Self("Check that the key still opens all that it did")
}
