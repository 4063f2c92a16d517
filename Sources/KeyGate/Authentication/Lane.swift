import CLinux
import Synchronization

/// One key's thread in a race, as the thread that runs the race sees it.
final class Lane: Sendable {
  struct State {
    var isRunning = true
    /// The key is one that the request is meant for.
    var hasEntered = false
    /// The key has asked for a person.
    var isBlinking = false
    var prompt: (progress: AuthenticationProgress, due: ContinuousClock.Instant)?
  }

  /// How long other keys get to show that they matter, so that a hung one delays little.
  static let grace = Duration.milliseconds(150)

  let node: KeyNode
  /// The race has this key alone, because an earlier step settled on it.
  let isAlreadyChosen: Bool
  let cancellation: Cancellation
  let started = ContinuousClock.now
  private let track: Track
  private let shared = Mutex(State())

  init(_ node: KeyNode, on track: Track, isAlreadyChosen: Bool) throws {
    (self.node, self.track, self.isAlreadyChosen) = (node, track, isAlreadyChosen)
    cancellation = try Cancellation()
  }

  var state: State { shared.withLock { $0 } }

  func update(_ change: (inout State) -> Void) {
    shared.withLock { change(&$0) }
    track.wake()
  }

  func enter() { update { $0.hasEntered = true } }

  /// Whether another attached key could serve the request too.
  func hasRivals() throws -> Bool {
    let deadline = ContinuousClock.now + Self.grace
    while true {
      let others = track.lanes.withLock { $0 }.filter { $0 !== self }.map(\.state).filter(
        \.isRunning)
      if others.contains(where: \.hasEntered) { return true }
      if others.isEmpty || .now >= deadline { return false }
      try cancellation.sleep(for: .milliseconds(5))
    }
  }

  func prompting<Value>(
    for verification: FidoDevice.Verification, on device: FidoDevice, isSure: Bool = true,
    _ ask: () throws -> Value
  ) throws -> Value {
    let progress: AuthenticationProgress =
      verification.strength == .fingerprint ? .fingerprint : .touch
    // A wrong PIN, like a foreign credential, is refused before the key blinks.
    return try prompting(
      progress, on: device, isSure: isSure && verification.strength != .verify, ask)
  }

  /// Shows `progress` while `ask` waits for a person: at once if the key `isSure` to blink,
  /// otherwise as soon as it does.
  func prompting<Value>(
    _ progress: AuthenticationProgress, on device: FidoDevice, isSure: Bool,
    _ ask: () throws -> Value
  ) throws -> Value {
    let blink = { [self] in
      guard !state.isBlinking else { return }
      update { $0 = State(hasEntered: true, isBlinking: true, prompt: (progress, .now)) }
    }
    device.link.onWaitingForPerson = blink
    defer { device.link.onWaitingForPerson = {} }
    update {
      ($0.isBlinking, $0.prompt) = (false, (progress, .now + (isSure ? .zero : Self.grace)))
    }
    // A U2F key is polled, and never says that it waits.
    if !device.info.isFido2 { blink() }
    while true {
      let asked = ContinuousClock.now
      do {
        let value = try ask()
        update { $0.prompt = (progress, .now) }
        return value
      } catch {
        // Keys give up after about 30 s, but the request's own timeout decides. Asking again
        // would resend a PIN, so a request that had one ends here.
        let keyGaveUp = KeyGateError(error).code == .timedOut && .now - asked > .seconds(1)
        if keyGaveUp,
          progress != .touch || device.link.commands.filter({ $0 == .clientPIN }).count < 2
        {
          continue
        }
        update { $0.prompt = nil }
        throw error
      }
    }
  }
}

/// What the lanes of one race share.
final class Track: Sendable {
  let lanes = Mutex<[Lane]>([])
  let bell: Descriptor

  init() throws { bell = try Descriptor(eventfd(0, Int32(EFD_CLOEXEC | EFD_NONBLOCK))) }

  func wake() { eventfd_write(bell.raw, 1) }

  func quiet() {
    var count: eventfd_t = 0
    eventfd_read(bell.raw, &count)
  }
}
