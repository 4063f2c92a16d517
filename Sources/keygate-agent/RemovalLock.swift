import KeyGateDesktop
import KeyGateKeys
import KeyGateOS
import KeyGateProcess
import KeyGateProof
import Synchronization

/// The `lock-on-removal` setting. It has a thread of its own, since asking a key can take seconds.
final class RemovalLock: Sendable {
  private let state: AgentState
  private let events: Mailbox<LoginMonitor.Event>
  private let isStarted = Atomic(false)

  init(_ state: AgentState) throws {
    self.state = state
    events = try Mailbox()
  }

  func note(_ event: LoginMonitor.Event) { events.post(event) }

  /// Only the first call does anything.
  func start() {
    guard !isStarted.exchange(true, ordering: .sequentiallyConsistent) else { return }
    try? WorkerThread { [state, events] in try? KeyWatcher(state, events).run() }.detach()
  }
}

/// Follows the device that holds the key that was last used, and locks when that one goes.
private final class KeyWatcher {
  /// USB devices may go and come back for this long after a resume.
  private static let resumeTime = Duration.seconds(5)
  /// udev makes a device, and then gives the user access to it.
  private static let arrivalTime = Duration.milliseconds(300)
  private static let retryTime = Duration.seconds(3)

  private let state: AgentState
  private let events: Mailbox<LoginMonitor.Event>
  private let files: FileWatch
  /// The device's path, which outlasts a change of its permissions.
  private var watched: String?
  /// Devices that were asked, and do not hold the key.
  private var strangers = Set<KeyNode>()
  private var isAsleep = false
  private var resumeEnd = ContinuousClock.now

  init(_ state: AgentState, _ events: Mailbox<LoginMonitor.Event>) throws {
    self.state = state
    self.events = events
    files = try FileWatch(keysAndStateOf: state.locations)
    files.add("/dev", for: FileWatch.entries | FileWatch.attributes)
  }

  func run() {
    while true {
      let wasBusy = look(state.engine())
      waitForInput(
        on: [files.descriptor.raw, events.descriptor.raw], for: wasBusy ? Self.retryTime : nil)
      if watched == nil { waitForInput(on: [], for: Self.arrivalTime) }
      files.discardEvents()
      for event in events.takeAll() where [.willSleep, .didWake].contains(event) {
        isAsleep = event == .willSleep
        resumeEnd = .now + Self.resumeTime
      }
    }
  }

  /// Returns whether to look again soon, because a device could not be asked.
  private func look(_ engine: Engine) -> Bool {
    let attached = engine.source.attachedKeys()
    strangers.formIntersection(attached)
    if let path = watched, !attached.contains(where: { $0.path == path }) {
      watched = nil
      if engine.settings.lockOnRemoval, !isAsleep, .now >= resumeEnd {
        state.endEverything()
        try? Logind().lockSessions()
      }
    }
    guard engine.settings.lockOnRemoval, let (key, use) = try? Self.lastUsedKey(in: engine) else {
      watched = nil
      state.watchedKeyName.withLock { $0 = nil }
      return false
    }
    watched = attached.first { $0.plugID == use.plug }?.path ?? watched
    let wasBusy = watched == nil && !find(key, among: attached, engine)
    state.watchedKeyName.withLock { $0 = watched == nil ? nil : key.name.escaped }
    return wasBusy
  }

  /// Of the enrolled keys. The ledger has the uses of SSH keys and of servers' credentials too.
  private static func lastUsedKey(in engine: Engine) throws -> (KeyRecord, Ledger.Use)? {
    let ledger = try engine.attempts.load()
    guard let key = ledger.lastUsedFirst(try engine.keys.load().keys).first else { return nil }
    return ledger.lastUse(of: key).map { (key, $0) }
  }

  /// A key that comes back may next be used through PAM, of which the agent hears nothing. So each
  /// new device is asked, with no touch. Returns false if one could not be asked yet.
  private func find(_ key: KeyRecord, among attached: [KeyNode], _ engine: Engine) -> Bool {
    var isSettled = true
    for node in attached where watched == nil && !strangers.contains(node) {
      guard (try? engine.attempts.status())?.isLockedOut == false else { return false }
      do {
        let device = try engine.source.open(node, cancellation: Cancellation())
        if try device.match(among: [key])?.namedKey != nil { watched = node.path }
      } catch  where KeyGateError(error).code == .keyBusy {
        isSettled = false
        continue
      } catch {}
      if watched == nil { strangers.insert(node) }
    }
    return isSettled || watched != nil
  }
}
