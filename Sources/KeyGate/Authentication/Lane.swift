import CLinux
import Synchronization

/// One key's thread in a race, as the thread that runs the race sees it.
final class Lane: Sendable {
  struct State {
    var isRunning = true
    /// The key is one that the request is meant for.
    var hasEntered = false
    /// The key has not said that it is an enrolled one.
    var mayBeStranger = false
    /// The key has asked for a person.
    var isBlinking = false
    var prompt: (progress: AuthenticationProgress, due: ContinuousClock.Instant)?
  }

  /// How long other keys get to show that they matter, so that a hung one delays little.
  static let grace = Duration.milliseconds(150)
  /// CTAP 2.1 has a key wait at least 10 seconds for a person, and then answer "denied".
  private static let shortestKeyTimeout = Duration.milliseconds(9500)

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

  func enter(mayBeStranger: Bool = false) {
    update {
      $0.hasEntered = true
      $0.mayBeStranger = mayBeStranger
    }
  }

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
    let builtIn: AuthenticationProgress =
      device.info.verifiesOnScreen ? .confirmOnKey : .fingerprint
    let progress = verification.strength == .fingerprint ? builtIn : .touch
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
      update {
        $0.hasEntered = true
        $0.isBlinking = true
        $0.prompt = (progress, .now)
      }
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
        let waited = ContinuousClock.now - asked
        let isLateDenial = error as? FidoStatus == .denied && waited > Self.shortestKeyTimeout
        let keyGaveUp =
          isLateDenial || (KeyGateError(error).code == .timedOut && waited > .seconds(1))
        // Keys give up after about 30 s, but the request's own timeout decides. Asking again
        // would resend a PIN, so a request that had one ends here.
        let sentPIN = progress == .touch && device.link.commands.count { $0 == .clientPIN } >= 2
        if keyGaveUp, !sentPIN { continue }
        update { $0.prompt = nil }
        throw keyGaveUp ? KeyGateError.timedOut : error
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
