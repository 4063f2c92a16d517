import Glibc
import KeyGateDesktop
import KeyGateOS
import KeyGatePrompts
import KeyGateProof
import KeyGateRemote
import KeyGateWire

/// One connection that ssh has forwarded. Everything after its first message is the server's.
final class AgentConnection {
  /// OpenSSH's own limit.
  private static let bindingLimit = 16

  private let socket: Descriptor
  private let ssh: pid_t
  private let sessions: SSHSessions
  private let settings: SSHSettings
  private let folder: String
  private let hangUp: CombinedCancellation
  private var bindings: [AgentMessage] = []
  /// Whether any message has come that was not a binding. No binding counts after that.
  private var hasBegun = false
  /// Nil until it is needed, and unless the user asked ssh to forward it.
  private var ordinaryAgent: Descriptor?

  /// `folder` is private to this `keygate ssh`.
  init(_ socket: Descriptor, _ settings: SSHSettings, folder: String, _ sessions: SSHSessions)
    throws
  {
    ssh = try Channel(socket).peer
    self.socket = socket
    self.sessions = sessions
    self.settings = settings
    self.folder = folder
    hangUp = try CombinedCancellation()
    try hangUp.includeHangUp(of: socket)
  }

  /// It ends by throwing, when the connection does.
  func serve() throws {
    while true { try reply(to: AgentMessage(from: socket, by: nil, nil)).send(to: socket) }
  }

  private func reply(to message: AgentMessage) throws -> AgentMessage {
    if message.extensionName == HostBinding.extensionName { return try bind(message) }
    hasBegun = true
    switch message.kind {
    case .extensionRequest where message.extensionName == AgentMessage.keyGateExtension:
      return try AgentMessage(.extensionReply, carrying: answer(message))
    case .listKeys: return try passOn(message) ?? AgentMessage(.keys, UInt32(0).bigEndianBytes)
    case .sign: return try passOn(message) ?? AgentMessage(.failure)
    default: return AgentMessage(.failure)
    }
  }

  /// ssh ignores a refusal, so a binding that cannot be kept ends the connection. Otherwise the
  /// server's next one would take its place.
  private func bind(_ message: AgentMessage) throws -> AgentMessage {
    _ = try HostBinding(message)
    guard bindings.count < Self.bindingLimit, !hasBegun || !bindings.isEmpty else {
      throw MalformedSSHData()
    }
    bindings.append(message)
    if let ordinaryAgent { return try exchange(message, with: ordinaryAgent) }
    return AgentMessage(.success)
  }

  private func answer(_ message: AgentMessage) -> LaptopReply {
    do {
      let request = try ServerRequest(message)
      let path = try bindings.map(HostBinding.init)
      guard let hostKey = path.last?.hostKey, path.allSatisfy(\.isForwarding),
        settings.bindsConnections
      else {
        throw LaptopRefusal.unbound
      }
      let origin = RemoteHost(
        name: settings.host, hostKey: hostKey, isForwardedOn: path.count > 1)
      return try RequestPace(in: folder).pacing(hangUp.cancellation) {
        try askPerson(request, from: origin)
      }
    } catch { return .refused(LaptopRefusal(error)) }
  }

  private func askPerson(_ request: ServerRequest, from host: RemoteHost) throws -> LaptopReply {
    let desktop = try DesktopPrompts(signals: hangUp.cancellation)
    let terminal = SharedTerminal(of: ssh, sessions, desktop.cancellation)
    guard terminal.leadsAnywhere || desktop.approver != nil || Notice.isAvailable else {
      throw LaptopRefusal.unseen
    }
    do {
      let answers = try ServerAnswers(from: host, countingIn: folder, desktop.cancellation)
      var caller = Caller(
        Requester(process: ssh, folder: []), policy: .touch, timeout: answers.timeout,
        interaction: Prompter([desktop, PINDialog(desktop.cancellation), terminal]),
        cancellation: desktop.cancellation)
      caller.queues = true
      caller.isUnattended = true
      if desktop.approver != nil { caller.patience = .forKey }
      let reply = try answers.reply(to: request, for: caller)
      desktop.end(failure: nil)
      return reply
    } catch {
      let failure = KeyGateError(error)
      desktop.end(failure: failure)
      // The server words every other failure itself.
      if LaptopRefusal(failure) == .failed { terminal.show(failure.messageWithAttempts) }
      throw failure
    }
  }

  /// The ordinary agent gets the bindings first, so that its limits on destinations hold.
  private func passOn(_ message: AgentMessage) throws -> AgentMessage? {
    if ordinaryAgent == nil, let agent = Descriptor.agent(at: settings.forwardedAgent) {
      for binding in bindings { _ = try exchange(binding, with: agent) }
      ordinaryAgent = agent
    }
    return try ordinaryAgent.map { try exchange(message, with: $0) }
  }

  private func exchange(_ message: AgentMessage, with agent: Descriptor) throws -> AgentMessage {
    try message.send(to: agent)
    return try AgentMessage(from: agent, by: nil, hangUp.cancellation)
  }
}
