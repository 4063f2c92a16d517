import KeyGateKeys
import KeyGateProof
import KeyGateTestSupport

/// One race, played to its end with seeded events, and all that it answered.
struct RandomRace {
  /// One event, and the race's answer to it.
  struct Step {
    let time: Duration
    let event: Race.Event
    let effects: [Race.Effect]

    var result: Result<KeyNode, KeyGateError>? { effects.compactMap(\.result).first }
  }

  static let timeout = Duration.seconds(2)

  /// The last has the first one's path, as a key does after it is replugged.
  private static let nodes = [("a", "1"), ("b", "2"), ("c", "3"), ("a", "4")].map {
    KeyNode(path: $0, product: "", plugID: $1)
  }
  private static let errors: [KeyGateError] = [
    .unplugged, .unplugged, .keyNotEnrolled, .keyBusy, .keyUnresponsive, .permissionDenied("a"),
    .declined, .invalidAssertion,
  ]

  let seed: UInt64
  private(set) var steps: [Step] = []
  private var random: Seeded
  private var race: Race
  private var now = Duration.zero

  init(seed: UInt64) {
    self.seed = seed
    random = Seeded(state: seed)
    let patience = [Patience.none, .forKey, .forEverything].randomElement(using: &random)!
    race = Race(timeout: Self.timeout, patience: patience, absence: .noKey)

    if roll(10) > 0 { send(randomScan()) }
    for _ in 0..<roll(60) { takeRandomStep() }
    // Then nothing happens but time. The limit stops a race that would never end.
    for _ in 0..<50 where ending == nil { wait(for: .seconds(3600)) }
    for _ in 0..<10 { takeRandomStep() }
  }

  /// The step that finished the race.
  var ending: Step? { steps.first { $0.result != nil } }

  /// The steps up to and including the ending.
  var stepsToEnding: [Step] {
    steps.firstIndex { $0.result != nil }.map { Array(steps[...$0]) } ?? steps
  }

  private mutating func roll(_ sides: Int) -> Int { .random(in: 0..<sides, using: &random) }

  private mutating func send(_ event: Race.Event) {
    steps.append(Step(time: now, event: event, effects: race.handle(event, at: now)))
  }

  /// Wakes when the race asks to be woken, and says that time has passed only then.
  private mutating func wait(for duration: Duration) {
    let alarm = race.nextDeadline(after: now)
    now = max(now, min(now + duration, alarm))
    if now == alarm { send(.timePassed) }
  }

  private mutating func takeRandomStep() {
    wait(for: .milliseconds(roll(80)))
    switch roll(100) {
    case 0: send(.cancelled)
    case 1..<10: send(.timePassed)
    case 10..<25: send(randomScan())
    // Any key may speak, even one that has failed, was stopped or was never started.
    default: send(.key(Self.nodes[roll(Self.nodes.count)], randomKeyEvent()))
    }
  }

  private mutating func randomScan() -> Race.Event {
    let candidates = roll(4) == 0 ? Self.nodes.dropFirst() : Self.nodes.dropLast()
    return .attached(candidates.filter { _ in roll(3) > 0 })
  }

  private mutating func randomKeyEvent() -> Race.KeyEvent {
    switch roll(25) {
    case 0..<3: .matched(mayBeStranger: roll(2) == 0)
    case 3..<8: .asked(roll(2) == 0 ? .touch : .chooseKey, isSureToBlink: roll(2) == 0)
    case 8..<15: .blinks
    case 15..<17: .answered(isAccepted: roll(2) == 0)
    case 17..<19: .asksAboutRivals
    case 19: .succeeded
    default: .failed(Self.errors[roll(Self.errors.count)])
    }
  }
}

extension Race.Effect {
  var result: Result<KeyNode, KeyGateError>? {
    guard case .finish(let result) = self else { return nil }
    return result
  }
}
