import Glibc
import KeyGateOS
import KeyGateOpenSSH
import KeyGateProof
import KeyGateStore
import KeyGateWire

/// Answers one connection to the SSH agent. It keeps the keys of security keys to itself, and passes
/// all else on to the ordinary agent.
final class ClientConnection {
  let connection: AgentConnection
  let program: ClientProgram
  /// Set if `keygate ssh` passes that program's requests on.
  let relay: Relay?
  let held: HeldKeys
  let agent: SSHAgent
  private(set) lazy var hosts = HostNames(settings: program.sshSettings, held: held)
  /// The name of the first host on the path, if that is the one that ssh was told to reach.
  private(set) lazy var destination = connection.path.first.flatMap {
    hosts.destination(having: $0.key)
  }

  init(_ channel: Channel, to agent: SSHAgent, holding held: HeldKeys, until end: Cancellation)
    throws
  {
    let relay = try held.folder.relay(announcedBy: channel.peer)
    let program = ClientProgram(relay?.ssh ?? channel.peer)
    connection = try AgentConnection(channel, until: end) { path in
      if let relay { return relay.ordinaryAgent }
      guard program.forwards(on: path), program.variables == nil else {
        return agent.ordinaryAgent(among: program.variables)
      }
      // Any guess could give the server an agent that was not meant for it.
      return held.persistentLogin(on: path)?.ordinaryAgent
    }
    self.program = program
    self.relay = relay
    self.held = held
    self.agent = agent
    program.adoptDisplay()
    // Its arguments may name files from there.
    if let folder = program.folder { chdir(folder.cString) }
  }

  /// It ends by throwing, when the connection does.
  func serve() throws {
    while true {
      let message = try connection.nextRequest()
      try connection.send(reply(to: message))
      // ssh now asks its server which key will do, so looking the host up holds nobody up.
      if message.kind == .listKeys, program.name == "ssh", !isForwarded { try noteLogin() }
    }
  }

  /// Whether a server is at the other end.
  var isForwarded: Bool {
    relay != nil || program.forwards(on: connection.path)
  }

  /// With ControlPersist, the ssh that goes on to forward has wiped its arguments and variables.
  private func noteLogin() throws {
    guard let binding = connection.path.first else { return }
    let name = destination
    guard hosts.settings?.persists != false else { return }
    try held.note(
      PersistentLogin(
        sessionID: binding.sessionID, host: hosts.settings?.host, hostName: name,
        ordinaryAgent: agent.ordinaryAgent(among: program.variables)))
  }

  private func reply(to message: AgentMessage) throws -> AgentMessage {
    let isLocked = try held.isLocked
    switch message.kind {
    case .listKeys: return AgentMessage(listing: isLocked ? [] : try listing(message))
    case .unlock: return try telling { try unlock(message) }
    case _ where isLocked: return try telling { throw KeyGateError.sshAgentLocked }
    case .sign: return try sign(message)
    case .addKey, .addConstrainedKey: return try telling { try add(message) }
    case .removeKey: return try telling { try remove(message) }
    case .removeAllKeys: return try telling { try removeAll(message) }
    case .lock: return try telling { try lock(message) }
    default: return try connection.passOn(message) ?? AgentMessage(.failure)
    }
  }

  /// The ordinary agent's keys come first, so a login that needed no touch before needs none now.
  private func listing(_ request: AgentMessage) throws -> [ListedKey] {
    let all = try held.keys
    let own = all.filter { $0.destinations?.allowListing(on: connection.path) != false }
    let others = try ((try? connection.passOn(request)?.listedKeys) ?? []).filter { other in
      try held.isLeftToOrdinaryAgent(other.key)
        && !all.contains { $0.identity.publicKey.bytes == other.key }
    }
    return others
      + Self.lastUsedFirst(own.map(\.identity)).map {
        ListedKey(key: $0.publicKey.bytes, comment: Array($0.comment.utf8))
      }
  }

  /// ssh tries them in turn, and a spare's key is for a security key that lies in a drawer.
  private static func lastUsedFirst(_ identities: [SSHIdentity]) -> [SSHIdentity] {
    guard identities.count > 1,
      let ledger = try? Store(.user(), settings: Settings()).attempts.load()
    else { return identities }
    return ledger.lastUsedFirst(identities) { (try? $0.credential.sshKeyID) ?? "" }
  }

  /// The protocol carries no reason, so a refusal is shown to the person who ran `ssh-add`.
  private func telling(_ answer: () throws -> AgentMessage) throws -> AgentMessage {
    do { return try answer() } catch {
      let failure = error is MalformedSSHData ? .unreadableSSHAdd : KeyGateError(error)
      if program.name == "ssh-add" {
        SharedTerminal(with: .waitingProgram, program.sessions, connection.hangUp).show(
          failure: failure)
      }
      return AgentMessage(.failure)
    }
  }
}
