import KeyGateAgent
import KeyGateInventory
import KeyGateKeys
import KeyGateOpenSSH
import KeyGateProof
import KeyGateStore

/// Has an SSH key sign, on the same path as any other request: it is counted, verified and logged.
struct SSHKeySigner {
  private let identity: SSHIdentity
  private let engine: Engine
  private var caller: Caller

  init(_ identity: SSHIdentity, in turn: Turn) {
    self.identity = identity
    engine = turn.engine
    caller = turn.caller
    caller.policy = identity.flags.contains(.verifyRequired) ? .verify : .touch
  }

  /// The signature, in SSH's form.
  func sign(_ action: Action) throws -> [UInt8] {
    let name = identity.comment.isEmpty ? "SSH key" : identity.comment.shortened(to: 200)
    let key = try KeyRecord(sshKey: identity.credential, named: name, policy: caller.policy)
    let session = try KeySession(action, for: caller, on: engine)
    // No other request may have the key while it is asked what else it holds.
    defer { withExtendedLifetime(session) {} }

    let holders = SSHKeyHolders(engine)
    let known = try holders.known(toHold: key)
    let node = try stayedIn(since: key)
    let enrolled = try engine.keys.load().keys
    let proof: Proof
    do {
      proof = try session.approve(by: key, on: node, saving: keepForLog) { question in
        SSHKeyAsker(
          question: question, flags: identity.flags, holders: known, enrolled: enrolled,
          hasStayedIn: node != nil
        ).ask
      }
    } catch let error as KeyGateError { throw error.aboutSSHKey(on: engine) }

    let holder =
      known.first(where: enrolled.contains) ?? holders.learn(from: proof, caller.cancellation)
    (engine.pinKeeper as? AgentClient)?.rememberPIN(from: proof, as: holder ?? key)
    return try identity.credential.sshSignature(of: proof.answer.assertion)
  }

  /// The attached key that last signed with this SSH key, if it has not been pulled out since.
  private func stayedIn(since key: KeyRecord) throws -> KeyNode? {
    // A server's requests have a ledger of their own.
    let ledgers = try [engine.attempts, Store(.user(), settings: engine.settings).attempts]
    let plugs = try ledgers.compactMap { try $0.load().lastUse(of: key)?.plug }
    return engine.source.attachedKeys().first { plugs.contains($0.plugID) }
  }

  /// The credential's id is left out, since a passphrase may protect it.
  private func keepForLog(_ key: KeyRecord) throws -> KeyRecord {
    if let kept = try engine.keys.load().sshKeys.first(where: { $0.id == key.id }) { return kept }
    let credential = try Credential(sshKey: key.credential.sshKey, id: nil)
    return try engine.keys.keepForLog(KeyRecord(sshKey: credential, named: key.name))
  }
}
