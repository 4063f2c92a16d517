import Glibc
import KeyGateOS
import KeyGateOpenSSH
import KeyGateWire

/// One connection that speaks the SSH agent protocol, to `keygate ssh` or `keygate ssh-agent`. It
/// keeps the hosts that the connection is bound to, and the way to the person's ordinary agent.
final class AgentConnection {
  /// OpenSSH's own limit.
  private static let bindingLimit = 16

  /// The program at the other end.
  let peer: pid_t
  /// The hosts that the connection leads through, nearest first.
  private(set) var path: [HostBinding] = []
  /// Fires when the peer goes, or the connection is to end.
  var hangUp: Cancellation { hangUps.cancellation }

  private let socket: Descriptor
  private let hangUps: CombinedCancellation
  private var bindings: [AgentMessage] = []
  /// Whether any message has come that was not a binding. No first binding counts after that.
  private var hasBegun = false
  private let findOrdinaryAgent: ([HostBinding]) -> String?
  private let end: Cancellation?
  /// Nil until it is needed.
  private var ordinaryAgent: Descriptor?

  /// `ordinaryAgent` gives that agent's socket for a `path`. The connection ends when `end` fires.
  init(
    _ channel: Channel, until end: Cancellation? = nil,
    ordinaryAgent: @escaping ([HostBinding]) -> String?
  ) throws {
    socket = channel.socket
    peer = channel.peer
    findOrdinaryAgent = ordinaryAgent
    self.end = end
    hangUps = try CombinedCancellation()
    try hangUps.includeHangUp(of: socket)
    if let end { try hangUps.include(end) }
  }

  /// The next message that is not a binding. It throws when the connection ends.
  func nextRequest() throws -> AgentMessage {
    while true {
      let message = try AgentMessage(from: socket, by: nil, end)
      guard message.extensionName == HostBinding.extensionName else {
        hasBegun = true
        return message
      }
      try send(bind(message))
    }
  }

  func send(_ reply: AgentMessage) throws { try reply.send(to: socket) }

  /// The ordinary agent's reply, or nil if there is no such agent. It gets the bindings first, so
  /// that its limits on destinations hold.
  func passOn(_ message: AgentMessage) throws -> AgentMessage? {
    if ordinaryAgent == nil, let agent = Descriptor.agent(at: findOrdinaryAgent(path)) {
      for binding in bindings { _ = try exchange(binding, with: agent) }
      ordinaryAgent = agent
    }
    return try ordinaryAgent.map { try exchange(message, with: $0) }
  }

  /// ssh ignores a refusal, so a binding that cannot be kept ends the connection. Otherwise the
  /// server's next one would take its place.
  private func bind(_ message: AgentMessage) throws -> AgentMessage {
    guard bindings.count < Self.bindingLimit, !hasBegun || !bindings.isEmpty else {
      throw MalformedSSHData()
    }
    path.append(try HostBinding(message))
    bindings.append(message)
    if let ordinaryAgent { return try exchange(message, with: ordinaryAgent) }
    return AgentMessage(.success)
  }

  private func exchange(_ message: AgentMessage, with agent: Descriptor) throws -> AgentMessage {
    try message.send(to: agent)
    return try AgentMessage(from: agent, by: nil, hangUp)
  }
}

extension Descriptor {
  /// Nil unless an agent listens there.
  static func agent(at path: String?) -> Descriptor? {
    path.flatMap { try? unixSocket(at: $0, connect) }
  }
}
