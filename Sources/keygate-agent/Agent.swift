import CLinux
import Glibc
import KeyGateAgent
import KeyGateDesktop
import KeyGateKeys
import KeyGateMessages
import KeyGateOS
import KeyGateProof
import KeyGateWire

/// The agent's main thread. It sleeps until something may have ended, and looks again.
final class Agent {
  private static let limits = SocketServer.Limits(perUser: 128, forRoot: 128, forAllUsers: 128)
  /// How long it waits for the client that started it.
  private static let patience = Duration.seconds(5)
  private static let idleTime = Duration.seconds(1)

  private let state: AgentState
  private let listener: UserSocket.Listener
  private let server: SocketServer
  private let files: FileWatch
  private let program: String
  private let programStamp: [Int]?
  private let removalLock: RemovalLock
  /// It does not exit before this, even with nothing to hold.
  private var staysUntil = ContinuousClock.now + patience
  private var hasHadClient = false

  /// Nil if another agent serves these files already.
  init?(_ locations: Locations) throws {
    guard let listener = try locations.agentSocket().listen() else { return nil }
    self.listener = listener
    state = try AgentState(locations)
    server = SocketServer(
      Self.limits, serve: { [state] in AgentConnection(channel: $0, state: state).serve() },
      onLeaving: { [state] in state.changes.post(()) })
    program = String(decoding: programPath(), as: UTF8.self)
    programStamp = Self.stamp(of: program)
    files = try FileWatch(keysAndStateOf: locations)
    files.add(program, for: FileWatch.attributes)
    files.add(try locations.runtimeFolder().path, for: FileWatch.entries)
    removalLock = try RemovalLock(state)
    try LoginMonitor.start { [state, removalLock] event in
      removalLock.note(event)
      if event != .didWake { state.endEverything() }
      if event == .loggedOut { state.isLoggedOut.store(true, ordering: .sequentiallyConsistent) }
      state.changes.post(())
    }
  }

  /// Returns when there is nothing left to hold, at logout, or when the program has been replaced.
  func run() {
    var wasWatching = false
    while mayGoOn {
      let engine = state.engine()
      if engine.settings.lockOnRemoval { removalLock.start() }
      // An editor may take the settings away for an instant as it saves them.
      if wasWatching, !engine.settings.lockOnRemoval { staysUntil = .now + Self.idleTime }
      wasWatching = engine.settings.lockOnRemoval
      guard !isLockoutUndecided(in: engine) else {
        admitClients(for: Self.idleTime, orUntilOneEnds: [])
        continue
      }
      // Read before the holdings, since a client adds to them and then leaves.
      let hasClients = !server.isIdle
      var times = state.dropEnded(in: engine)
      var tickets = state.holdings.withLock {
        $0.leases.map(\.ticket) + $0.ageIdentities.map(\.ticket)
      }
      for ticket in engine.grace.tickets() {
        guard let window = engine.grace.window(of: ticket) else { continue }
        times.append(window.timeLeft)
        tickets.append(ticket)
      }
      if .now < staysUntil { times.append(staysUntil - .now) }
      guard hasClients || !times.isEmpty || engine.settings.lockOnRemoval else { break }
      let waiting = state.holdings.withLock { $0.sharedAnswers.flatMap(\.waiting).map(\.id) }
      let processes = tickets.compactMap(\.binding?.anchor) + waiting
      admitClients(for: times.min(), orUntilOneEnds: Set(processes))
    }
    state.holdings.withLock { $0 = Holdings() }
  }

  /// A last attempt is counted before its PIN is sent, and taken back if the PIN is right. Meanwhile
  /// no ticket holds, but none has ended.
  private func isLockoutUndecided(in engine: Engine) -> Bool {
    (try? engine.attempts.status().isLockedOut) == true
      && (try? PromptLock.obstacle(at: engine.locations.promptLock)) != nil
  }

  private var mayGoOn: Bool {
    listener.isReachable && programStamp != nil && Self.stamp(of: program) == programStamp
      && !state.isLoggedOut.load(ordering: .sequentiallyConsistent)
  }

  /// Returns when anything but a new client calls for another look.
  private func admitClients(for limit: Duration?, orUntilOneEnds processes: Set<pid_t>) {
    let deadline = limit.map { ContinuousClock.now + $0 }
    let exits = processes.compactMap { try? Descriptor(keygate_pidfd_open($0)) }
    let sources = [listener.socket, files.descriptor, state.changes.descriptor] + exits
    defer { withExtendedLifetime(sources) {} }
    while waitForInput(on: sources.map(\.raw), for: deadline.map { $0 - .now }) == [
      listener.socket.raw
    ], mayGoOn {
      if let channel = listener.accept() { admit(channel) }
    }
    files.discardEvents()
    _ = state.changes.takeAll()
  }

  private func admit(_ channel: Channel) {
    if !hasHadClient { staysUntil = .now }
    hasHadClient = true
    try? server.admit(channel)
  }

  private static func stamp(of path: String) -> [Int]? {
    var status = stat()
    return stat(path, &status) == 0 ? fileStamp(from: status) : nil
  }
}

extension FileWatch {
  /// Wakes when a device comes or goes, and when keys, attempts or settings change.
  init(keysAndStateOf locations: Locations) throws {
    try self.init()
    add("/dev", for: Self.entries)
    for folder in [locations.keys.folder, locations.ledger.folder] {
      // Only a folder that exists can be watched.
      _ = try? folder.create()
      add(folder.path, for: Self.entries)
    }
    add(String(locations.settings.dropLast("/config".count)), for: Self.entries | Self.contents)
  }
}
