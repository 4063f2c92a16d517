import CLinux
import Glibc
import KeyGateAgent
import KeyGateDesktop
import KeyGateEngine
import KeyGateModel
import KeyGateOS
import KeyGateWire

/// The agent's main thread. It sleeps until something may have ended, and looks again.
final class Agent {
  private static let connectionLimit = 128
  /// How long it waits for the client that started it.
  private static let patience = Duration.seconds(5)
  private static let idleTime = Duration.seconds(1)

  private let state: AgentState
  private let listener: UserSocket.Listener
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
    program = String(decoding: resolvedPath(Array("/proc/self/exe".utf8)) ?? [], as: UTF8.self)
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
      let hasClients = state.connections.load(ordering: .sequentiallyConsistent) > 0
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
      admitClients(for: times.min(), orUntilOneEnds: Set(tickets.compactMap(\.binding?.anchor)))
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
    while wait(for: sources.map(\.raw), until: deadline) == [listener.socket.raw], mayGoOn {
      if let channel = listener.accept() { admit(channel) }
    }
    files.discardEvents()
    _ = state.changes.takeAll()
  }

  /// Most of this process's memory is code that it has run once. Before a long sleep it unmaps that.
  private func wait(for sources: [Int32], until deadline: ContinuousClock.Instant?) -> [Int32] {
    let left = deadline.map { $0 - .now }
    let ready = waitForInput(on: sources, for: min(left ?? Self.idleTime, Self.idleTime))
    guard ready.isEmpty else { return ready }
    releaseCodePages()
    return waitForInput(on: sources, for: deadline.map { $0 - .now })
  }

  private func admit(_ channel: Channel) {
    if !hasHadClient { staysUntil = .now }
    hasHadClient = true
    guard state.connections.load(ordering: .sequentiallyConsistent) < Self.connectionLimit else {
      return
    }
    state.connections.add(1, ordering: .sequentiallyConsistent)
    let leave: @Sendable () -> Void = { [state] in
      state.connections.subtract(1, ordering: .sequentiallyConsistent)
      state.changes.post(())
    }
    do {
      try WorkerThread { [state] in
        AgentConnection(channel: channel, state: state).serve()
        leave()
      }.detach()
    } catch { leave() }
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
