import KeyGateKeys
import KeyGateOS
import KeyGateProcess
import KeyGateProof
import KeyGateWire

/// The way to this user's agent. Where it is absent, dead or hung, it simply holds nothing.
package struct AgentClient: Sendable {
  private static let patience = Duration.seconds(2)

  let engine: Engine
  /// The path of `keygate`, beside which the agent is installed. Nil finds it on PATH.
  private let keygate: String?

  package init(_ engine: Engine, keygate: String?) {
    self.engine = engine
    self.keygate = keygate
  }

  /// Starts the agent unless it runs. It stays at least until the result is released.
  @discardableResult
  package func start() throws -> Channel {
    _ = try engine.locations.runtimeFolder()
    var complaint = ""
    // An agent that holds nothing may exit just as it is reached.
    for _ in 0..<3 {
      if let channel = connect(), (try? ask(.hello, over: channel)) != nil { return channel }
      complaint = try launch()
    }
    throw KeyGateError(
      .systemFailure, "The KeyGate agent does not answer. \(complaint)".trimmed,
      hint: "Run `pkill -KILL -x keygate-agent`, then try again.")
  }

  /// Starts the agent unless it runs, so that it notices the person leaving. Best effort.
  package func startWatching() {
    if connect() == nil { _ = try? start() }
  }

  package func forgetEverything() { _ = ask(.forgetEverything) }
  package func forgetPINs() { _ = ask(.forgetPINs) }

  package func remembered() -> Remembered {
    guard case .holds(let items) = ask(.list)?.message else { return Remembered() }
    return Remembered(items)
  }

  func connect() -> Channel? { try? engine.locations.agentSocket().connect() }

  /// Nil unless an agent runs and does what is asked.
  func ask(_ request: AgentRequest, secrets: [SecretBytes] = []) -> Channel.Delivery<AgentReply>? {
    connect().flatMap { try? ask(request, secrets: secrets, over: $0) }
  }

  @discardableResult
  func ask(_ request: AgentRequest, secrets: [SecretBytes] = [], over channel: Channel) throws
    -> Channel.Delivery<AgentReply>
  {
    try channel.send(request, secrets: secrets)
    let reply = try channel.receive(
      AgentReply.self, by: .now + Self.patience, engine.waitLimit.cancellation)
    try reply.message.check()
    return reply
  }

  /// Returns what the agent complained of, once it listens or has ended.
  private func launch() throws -> String {
    let named = keygate.map { Array($0.utf8) } ?? ProgramSearch.helper("keygate")
    guard let folder = named.flatMap(resolvedPath)?.folder,
      let path = try? ProgramSearch.resolve(folder + "/keygate-agent".utf8)
    else {
      throw KeyGateError(
        .notFound, "The program `keygate-agent` was not found beside `keygate`.",
        hint: "Install KeyGate again, and put its folder on PATH.")
    }
    // A shell starts it and exits, so that a gated command inherits no child.
    let script = #"exec 3<&-; "$0" &"#
    let shell = Subprocess(
      Array("/bin/sh".utf8), ["-c", script, String(decoding: path, as: UTF8.self)])
    let limit = WaitLimit(timeout: .seconds(5), cancellation: engine.waitLimit.cancellation)
    return try shell.run(within: limit).complaint
  }
}
