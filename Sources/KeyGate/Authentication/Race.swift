import Synchronization

typealias Visit<Value> = @Sendable (FidoDevice, Lane) throws -> Value

/// Visits every attached key at once, each on its own thread, so that none can hold up another.
final class Race<Value: Sendable> {
  typealias Outcome = Result<Value, KeyGateError>

  private final class Slot: Sendable { let outcome = Mutex<Outcome?>(nil) }

  private struct Runner {
    let lane: Lane
    let thread: WorkerThread
    let slot: Slot
    var outcome: Outcome? { slot.outcome.withLock { $0 } }
  }

  private static var rescanPeriod: Duration { .milliseconds(150) }

  private let bus: any KeyBus
  private let only: KeyNode?
  private let visit: Visit<Value>
  private let track: Track
  private var runners: [Runner] = []
  private var attached: [KeyNode] = []

  init(on bus: any KeyBus, only: KeyNode? = nil, _ visit: @escaping Visit<Value>) throws {
    (self.bus, self.only, self.visit) = (bus, only, visit)
    track = try Track()
  }

  /// The first success. `absence` is the error for having no key at all.
  func run(
    for request: Request, absence: KeyGateError, _ interaction: any Interaction,
    _ cancellation: Cancellation
  ) throws -> Value {
    defer { retire { _ in true } }
    try cancellation.check()
    attached = scan()
    try startNewKeys()
    let atStart = attached
    var deadline = ContinuousClock.now + request.timeout
    var nextScan = ContinuousClock.now + Self.rescanPeriod
    var monitor: HotplugMonitor?
    var shown: AuthenticationProgress?
    var (absence, hasPrompted) = (absence, false)
    func show(_ progress: AuthenticationProgress) {
      if progress != shown { interaction.report(progress) }
      shown = progress
    }

    while true {
      track.quiet()
      // One reading per lane, and outcomes first, so that a winner's prompt is never missed.
      let lanes = runners.map { LaneReading($0.lane, outcome: $0.outcome) }
      // The touch can win a race against cancellation, and must not count if it does.
      try cancellation.check()
      if let prompt = lanes.prompt() {
        // A key that arrives late still gets the whole time for its touch.
        if !hasPrompted, shown != nil { deadline = .now + request.timeout }
        hasPrompted = true
        show(prompt)
      }
      if let outcome = lanes.decision() { return try outcome.get() }
      if lanes.contains(where: \.wasPulledOut) { absence = .unplugged }

      let isLate = .now >= deadline
      let blinking = lanes.filter(\.awaitsPerson)
      if isLate, !blinking.isEmpty {
        throw blinking.allSatisfy(\.mayBeStranger) ? KeyGateError.unknownKeyTimedOut : .timedOut
      }
      if isLate || lanes.isStalled() {
        let failure = lanes.mostTellingFailure()
        let error =
          failure?.failure ?? (lanes.contains { $0.outcome == nil } ? .keyUnresponsive : absence)
        let isNew = failure.map { !atStart.contains($0.lane.node) } ?? false
        guard !isLate, only == nil, request.patience.waitsOut(error, onNewKey: isNew) else {
          throw error
        }
        show(.insertKey(error))
        if monitor == nil { monitor = HotplugMonitor() }
      }

      let wait = min(deadline, nextScan) - .now
      let events = monitor?.descriptor ?? -1
      let ready = waitForInput(
        on: [track.bell.raw, cancellation.descriptor.raw, events], for: wait)
      if ready.contains(events) || .now >= nextScan {
        monitor?.discardEvents()
        // Only lanes whose end has been read may go, or a verdict could be lost.
        let spent = lanes.filter { $0.failure != nil }
        let retriesBusy = request.patience == .forEverything
        attached = scan()
        retire { runner in
          spent.contains {
            $0.lane === runner.lane
              && (!attached.contains($0.lane.node) || $0.failure?.code == .unplugged
                || (retriesBusy && $0.failure?.code == .keyBusy))
          }
        }
        try startNewKeys()
        nextScan = .now + Self.rescanPeriod
        interaction.tick()
      }
    }
  }

  /// Every key's outcome. Once one `isEnough`, a key that lags gets only a little longer.
  func survey(
    _ cancellation: Cancellation, isEnough: (Value) -> Bool = { _ in false }
  ) throws -> [(node: KeyNode, outcome: Outcome)] {
    defer { retire { _ in true } }
    attached = scan()
    try startNewKeys()
    var deadline: ContinuousClock.Instant?
    repeat {
      track.quiet()
      let outcomes = runners.compactMap(\.outcome)
      if outcomes.count == runners.count { break }
      if deadline == nil, outcomes.contains(where: { (try? $0.get()).map(isEnough) ?? false }) {
        deadline = .now + .milliseconds(500)
      }
    } while try cancellation.wait(for: track.bell.raw, until: deadline)
    return runners.map { ($0.lane.node, $0.outcome ?? .failure(.keyUnresponsive)) }
  }

  private func scan() -> [KeyNode] { bus.scan().filter { only == nil || $0 == only } }

  private func startNewKeys() throws {
    // A running lane keeps its path: a change of permissions alters a node under an open key.
    let new = attached.filter { node in
      !runners.contains {
        $0.lane.node == node || ($0.lane.node.path == node.path && $0.outcome == nil)
      }
    }
    let lanes = try new.map { try Lane($0, on: track, isAlreadyChosen: only != nil) }
    track.lanes.withLock { $0 += lanes }
    for lane in lanes { try start(lane) }
  }

  private func start(_ lane: Lane) throws {
    let slot = Slot()
    let thread = try WorkerThread { [bus, visit] in
      let outcome = Result {
        try visit(FidoDevice.open(lane.node, on: bus, cancellation: lane.cancellation), lane)
      }
      slot.outcome.withLock { $0 = outcome.mapError(KeyGateError.init) }
      lane.update { $0.isRunning = false }
    }
    runners.append(Runner(lane: lane, thread: thread, slot: slot))
  }

  /// Returns once their keys have been told to stop blinking, and are closed.
  private func retire(where isLeaving: (Runner) -> Bool) {
    let leaving = runners.filter(isLeaving)
    for runner in leaving { runner.lane.cancellation.cancel() }
    for runner in leaving { runner.thread.join() }
    runners.removeAll { runner in leaving.contains { $0.lane === runner.lane } }
    track.lanes.withLock { [lanes = runners.map(\.lane)] in $0 = lanes }
  }
}

extension Request.Patience {
  fileprivate func waitsOut(_ error: KeyGateError, onNewKey: Bool) -> Bool {
    switch error.code {
    case .noKey, .unplugged, .keyNotEnrolled, .alreadyEnrolled, .keyUnresponsive: self >= .forKey
    // udev makes a node a moment before it grants access to it.
    case .permissionDenied: self >= .forKey && onNewKey
    case .keyBusy: self == .forEverything
    default: false
    }
  }
}
