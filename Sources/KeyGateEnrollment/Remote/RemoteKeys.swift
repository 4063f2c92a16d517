import KeyGateKeys
import KeyGateMonitor
import KeyGateOS
import KeyGateOpenSSH
import KeyGateProof
import KeyGateRemote
import KeyGateStore

/// Manages a server's remote keys. Root's word is enough, so that a script can set up many servers.
package struct RemoteKeys {
  /// An enrolled remote key, and the line that enrols it on another server.
  package struct Entry: Sendable {
    package let key: EnrolledKey
    package let line: String
  }

  /// What an import did with one line.
  package struct Imported: Sendable {
    package let name: String
    package let policy: Policy
    package let isNew: Bool
  }

  private let engine: Engine

  package init(_ engine: Engine) { self.engine = engine }

  package func list() throws -> [Entry] { try engine.keys.load().remoteKeys.map(entry) }

  /// Has the laptop's key make a credential, and then prove it as for any request.
  package func enroll(name: String?, policy: Policy, over socket: Descriptor?, for caller: Caller)
    throws -> Entry
  {
    try engine.prepareForEnrollment()
    let keyring = try engine.keys.load()
    try keyring.checkRoom(forName: name)
    let agent = try ForwardedAgent(socket, timeout: caller.timeout, caller.cancellation)
    let session = try Session(.enrollKey(named: name), for: caller, in: engine.store)

    session.ask(.makeCredential, policy: policy)
    caller.interaction.report(.touch)
    let known = keyring.remoteKeys.filter(\.credential.isForKeyGate)
    let reply = try agent.ask(
      .enroll(policy: policy, credentials: known.map(RemoteCredential.init(onServer:))))
    guard case .made(let made, let model, let abilities, let hostKey) = reply, made.isSound else {
      throw KeyGateError.garbledAgent
    }
    let key = KeyRecord(
      name: name ?? keyring.freeName(like: model), credential: made.onServer, policy: policy,
      model: model.shortened(to: 64), enrolledAt: Int64(engine.now().wall),
      abilities: [.pin, .fingerprint].filter(abilities.contains))

    session.ask(.proveCredential(), policy: policy)
    var forwarded = ForwardedKey(among: [key], for: "enrolment")
    forwarded.newHostKey = hostKey
    _ = try session.approve(among: [key]) { question, _ in
      try forwarded.answer(to: question, in: session) { claims in
        try ForwardedAgent(socket, timeout: caller.timeout, caller.cancellation)
          .answer(to: question, claims, caller.interaction)
      }
    } saving: { key in
      // Whoever could lie about it here could also have enrolled a key of their own.
      if let hostKey, try !HostKeys.include(hostKey) { try HostKeys.add(hostKey) }
      try engine.keys.update { try $0.addRemote(key) }
      return key
    }
    try engine.log.record(.enrolled, key: key.name, detail: "remote")
    return try entry(key)
  }

  /// Enrols all of them or none. A key that is enrolled already is left as it is.
  package func add(_ lines: [SSHKeyLine], name: String?, policy: Policy) throws -> [Imported] {
    try engine.prepareForEnrollment()
    var results: [Imported] = []
    try engine.keys.update { keyring in
      for line in lines {
        let known = keyring.remoteKeys.first { $0.credential.sshKey == line.credential.sshKey }
        let key =
          known
          ?? line.record(
            named: name ?? keyring.freeName(like: line.name), policy: policy,
            at: Int64(engine.now().wall))
        if known == nil { try keyring.addRemote(key) }
        results.append(Imported(name: key.name, policy: key.policy, isNew: known == nil))
      }
    }
    for result in results where result.isNew {
      try engine.log.record(.enrolled, key: result.name, detail: "remote, imported")
    }
    return results
  }

  private func entry(_ key: KeyRecord) throws -> Entry {
    Entry(key: EnrolledKey(key, ledger: try engine.attempts.load()), line: SSHKeyLine(key).text)
  }
}
