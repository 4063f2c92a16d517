import Glibc
import KeyGateMessages
import KeyGateOS
import KeyGateProcess
import KeyGateProof
import KeyGateStore
import KeyGateWire

/// The person's SSH agent, `keygate ssh-agent`: where it listens, and how it starts and stops.
package struct SSHAgent {
  /// The most that a socket's address holds.
  private static let pathLimit = 107
  /// `eval` sets it, so that each shell keeps the agent that it had.
  private static let ordinaryAgentVariable = "KEYGATE_ORDINARY_AGENT"
  private static let sshServers = ["sshd", "dropbear", "tailscaled"]

  let runtime: PrivateFolder
  let socket: UserSocket
  let folder: AgentFolder
  /// The path of this program, as it was when this process began.
  let keygate = String(decoding: programPath(), as: UTF8.self)

  package init() throws {
    runtime = try Locations.user().runtimeFolder()
    socket = UserSocket(named: "ssh-agent", in: runtime)
    folder = AgentFolder(in: runtime)
    guard path.utf8.count <= Self.pathLimit else {
      throw KeyGateError(
        .invalidSettings, "\(path) is too long a path for ssh to connect to.",
        hint: "Set XDG_RUNTIME_DIR to a folder with a shorter one.")
    }
  }

  package var path: String { socket.path }

  /// Nil unless it runs.
  package var process: pid_t? { socket.connect()?.peer }

  /// Whether `SSH_AUTH_SOCK` is an agent that was forwarded to this machine. The person's keys are then
  /// at its other end, and so is the key that passes sudo.
  package var isBesideForwardedAgent: Bool {
    guard let agent = Descriptor.agent(at: variable("SSH_AUTH_SOCK")),
      let owner = try? Channel(toAnyUser: agent, limits: .narrow).peer,
      let name = ProcessStatus(of: owner)?.name
    else { return false }
    return Self.sshServers.contains(where: name.hasPrefix)
  }

  /// Takes the place of this process's agent, and returns the variables that a shell must then set.
  package func takeOver() throws -> [(name: String, value: String)] {
    let own = [(name: "SSH_AUTH_SOCK", value: path)]
    guard let ordinary = ownOrdinaryAgent else { return own }
    try folder.noteOrdinaryAgent(ordinary)
    return own + [(Self.ordinaryAgentVariable, ordinary)]
  }

  /// Starts it unless it runs. This process must have no other thread at work.
  package func start() throws {
    // Another process may be starting it, or it may be ending. Until it runs, its socket has the
    // name of the process that made it.
    let isRunning = try WaitLimit(timeout: .seconds(5)).retry {
      if let process { return process != getpid() }
      try launch()
      return false
    }
    guard isRunning else {
      throw KeyGateError(
        .systemFailure, "The SSH agent does not answer at \(path).",
        hint: "End it with `pkill -f 'keygate ssh-agent'`, then try again.")
    }
  }

  /// It forgets all that `ssh-add` told it. Returns whether it ran.
  package func stop() throws -> Bool {
    defer { folder.remove() }
    guard let running = process.flatMap(ProcessIdentity.init(of:)) else { return false }
    try systemCall { kill(running.id, SIGTERM) }
    _ = try WaitLimit(timeout: .seconds(5)).retry { !running.isAlive }
    return true
  }

  /// If `forwarded` is this agent's socket, tells it of the connection that this process will make.
  func announceRelay(
    to forwarded: String, from ssh: pid_t, marks: [String], countingIn counts: String
  )
    throws
  {
    guard isOwnSocket(forwarded) else { return }
    var variables: [String: String] = [:]
    for name in ["SSH_AUTH_SOCK", Self.ordinaryAgentVariable] { variables[name] = variable(name) }
    try folder.announce(
      Relay(ssh: ssh, marks: marks, folder: counts, ordinaryAgent: ordinaryAgent(among: variables)))
  }

  /// The agent that a program would have used without KeyGate. Nil `variables` could not be read.
  func ordinaryAgent(among variables: [String: String]?) -> String? {
    var named = folder.ordinaryAgent
    if let variables {
      // An `IdentityAgent` line leaves the variable as it was, and `eval` does not.
      guard let socket = variables["SSH_AUTH_SOCK"] else { return nil }
      named = isOwnSocket(socket) ? variables[Self.ordinaryAgentVariable] ?? named : socket
    }
    return named.flatMap { isOwnSocket($0) ? nil : $0 }
  }

  /// The same for this process, if that agent is alive.
  private var ownOrdinaryAgent: String? {
    guard let named = variable("SSH_AUTH_SOCK"), !isOwnSocket(named),
      Descriptor.agent(at: named) != nil
    else { return nil }
    return named.hasPrefix("/")
      ? named : "\(String(decoding: workingFolder(), as: UTF8.self))/\(named)"
  }

  private func isOwnSocket(_ other: String) -> Bool {
    let files = [other, path].map { SSHSessions.status(of: $0).map { [$0.st_dev, $0.st_ino] } }
    return other == path || files[0] != nil && files[0] == files[1]
  }

  /// It does nothing while another process has the socket.
  private func launch() throws {
    guard let listener = try socket.listen() else { return }
    let memory = try Descriptor.inMemory(named: "keygate-ssh-agent")
    _ = try forkWorker {
      setsid()
      try? Handover.place(listener.socket, lock: listener.lock, memory: memory)
      Handover.become(keygate)
    }
    listener.leaveToAnotherProcess()
  }
}
