import KeyGateOpenSSH
import KeyGatePrompts
import KeyGateRemote
import KeyGateWire

/// One connection that `keygate ssh` has forwarded. Everything after its first message is the server's.
struct ServerConnection {
  private let connection: AgentConnection
  private let settings: SSHSettings
  private let requests: ForwardedRequests

  /// `folder` is private to this `keygate ssh`.
  init(
    _ channel: Channel, _ settings: SSHSettings, folder: String, marks: [String],
    ownTerminal: Terminal?
  ) throws {
    let sessions = SSHSessions(.marked(marks), ownTerminal: ownTerminal)
    connection = try AgentConnection(channel) { _ in
      guard let forwarded = settings.forwardedAgent else { return nil }
      guard let agent = try? SSHAgent() else { return forwarded }
      do {
        try agent.announceRelay(to: forwarded, from: channel.peer, marks: marks, countingIn: folder)
        return forwarded
      } catch { return nil }
    }
    self.settings = settings
    requests = ForwardedRequests(
      ssh: connection.peer, canBeStopped: true, sessions: sessions, folder: folder,
      hangUp: connection.hangUp,
      // The server words every other failure itself.
      showsFailure: { LaptopRefusal($0) == .failed })
  }

  /// It ends by throwing, when the connection does.
  func serve() throws {
    while true { try connection.send(reply(to: connection.nextRequest())) }
  }

  private func reply(to message: AgentMessage) throws -> AgentMessage {
    switch message.kind {
    case .extensionRequest where message.extensionName == AgentMessage.keyGateExtension:
      try AgentMessage(.extensionReply, carrying: answer(message))
    case .listKeys: try connection.passOn(message) ?? AgentMessage(listing: [])
    case .sign: try connection.passOn(message) ?? AgentMessage(.failure)
    default: AgentMessage(.failure)
    }
  }

  private func answer(_ message: AgentMessage) -> LaptopReply {
    do {
      let request = try ServerRequest(message)
      let path = connection.path
      guard let hostKey = path.last?.key.fingerprint, path.allSatisfy(\.isForwarding),
        settings.bindsConnections
      else {
        throw LaptopRefusal.unbound
      }
      let host = RemoteHost(name: settings.host, hostKey: hostKey, isForwardedOn: path.count > 1)
      return try requests.ask { turn in
        try ServerAnswers(engine: turn.engine, host: host).reply(to: request, for: turn.caller)
      }
    } catch { return .refused(LaptopRefusal(error)) }
  }
}
