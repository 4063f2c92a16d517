import KeyGateKeys
import KeyGateOS
import KeyGateProcess
import KeyGateProof
import Synchronization

/// What the agent's threads share.
final class AgentState: Sendable {
  let locations: Locations
  let holdings = Mutex(Holdings())
  /// The name of the key whose removal would lock the screen.
  let watchedKeyName = Mutex<String?>(nil)
  let isLoggedOut = Atomic(false)
  /// Has the main thread look at everything again.
  let changes: Mailbox<Void>
  private let locksOnRemoval = Mutex(false)
  private let timeSuspended = Mutex(Moment.timeSuspended)

  init(_ locations: Locations) throws {
    self.locations = locations
    changes = try Mailbox()
  }

  /// The services, under the settings of this moment. Broken settings remember nothing, and do not
  /// turn `lock-on-removal` off.
  func engine() -> Engine {
    let read = try? Settings(at: locations)
    var settings = read ?? Settings()
    settings.lockOnRemoval = locksOnRemoval.withLock { last in
      last = read?.lockOnRemoval ?? last
      return last
    }
    return Engine(locations, settings: settings, timeout: .seconds(1))
  }

  /// Wipes what has ended, and returns the time that each of the rest has left.
  @discardableResult
  func dropEnded(in engine: Engine) -> [Duration] {
    if hasSlept() { endEverything() }
    return holdings.withLock { $0.dropEnded(in: engine) }
  }

  /// The person has left: as `keygate lock`.
  func endEverything() {
    holdings.withLock { $0 = Holdings() }
    try? engine().grace.endAll()
    changes.post(())
  }

  /// The clocks show a suspend that no logind announced.
  private func hasSlept() -> Bool {
    timeSuspended.withLock { before in
      let now = Moment.timeSuspended
      guard now - before > 2 else { return false }
      before = now
      return true
    }
  }
}
