import KeyGateOS
import KeyGateProof
import Testing

/// What must hold for every ordering of events. A failure names its seed.
@Suite(.timeLimited) struct RacePropertyTests {
  private static let races = (0..<2000).map(RandomRace.init)

  @Test func everyRaceFinishesOnceAndNothingFollows() throws {
    for race in Self.races {
      let effects = race.steps.flatMap(\.effects)
      try #require(effects.compactMap(\.result).count == 1, "seed \(race.seed)")
      try #require(effects.last?.result != nil, "seed \(race.seed)")
    }
  }

  @Test func theFirstWorkingKeyToSucceedWinsAndNoOtherDoes() throws {
    for race in Self.races {
      var keys = KeyStates()
      for step in race.stepsToEnding {
        var expected: KeyNode?
        if case .key(let node, .succeeded) = step.event, keys.working.contains(node) {
          expected = node
        }
        try #require((try? step.result?.get()) == expected, "seed \(race.seed)")
        keys.follow(step)
      }
    }
  }

  @Test func aCancelEndsTheRaceAndNoSuccessFollows() throws {
    for race in Self.races {
      guard let index = race.stepsToEnding.firstIndex(where: { $0.event == .cancelled }) else {
        continue
      }
      try #require(race.steps[index].result == .failure(.cancelled), "seed \(race.seed)")
      let later = race.steps[index...].compactMap(\.result)
      try #require(later.allSatisfy { $0.failure != nil }, "seed \(race.seed)")
    }
  }

  @Test func everyStartedKeyIsStoppedOnceBeforeTheFinish() throws {
    for race in Self.races {
      var open = Set<KeyNode>()
      for effect in race.steps.flatMap(\.effects) {
        switch effect {
        case .start(let node): try #require(open.insert(node).inserted, "seed \(race.seed)")
        case .stop(let node): try #require(open.remove(node) != nil, "seed \(race.seed)")
        case .finish: try #require(open.isEmpty, "seed \(race.seed)")
        case .lookForCards, .tell, .show: break
        }
      }
    }
  }

  /// Stopping it could lose its answer, and a second thread would find its device busy.
  @Test func aWorkingKeyIsNeitherStoppedEarlyNorOpenedTwice() throws {
    for race in Self.races {
      var keys = KeyStates()
      for step in race.stepsToEnding where step.result == nil {
        for case .stop(let node) in step.effects {
          try #require(!keys.working.contains(node), "seed \(race.seed)")
        }
        keys.follow(step)
        try #require(Set(keys.working.map(\.path)).count == keys.working.count, "seed \(race.seed)")
      }
    }
  }

  @Test func everyRaceEndsByItsDeadlineAndNoneTimesOutEarly() throws {
    for race in Self.races {
      let ending = try #require(race.ending, "seed \(race.seed)")
      try #require(ending.time <= race.deadline, "seed \(race.seed)")
      if ending.result?.failure?.code == .timedOut {
        try #require(ending.time == race.deadline, "seed \(race.seed)")
      }
    }
  }

  /// Otherwise the properties above could hold for want of a case that tries them.
  @Test func theRacesReachEveryKindOfEnding() {
    func count(_ isWanted: (RandomRace) -> Bool) -> Int { Self.races.count(where: isWanted) }
    #expect(count { $0.isWon } >= 100)
    for code in [KeyGateError.Code.cancelled, .timedOut, .declined, .noKey, .unplugged] {
      #expect(count { $0.ending?.result?.failure?.code == code } >= 10, "\(code)")
    }
    #expect(count { $0.isWon && $0.blinkingAtEnding > 1 } >= 10)
    #expect(count { $0.ending?.event == .cancelled && $0.blinkingAtEnding > 1 } >= 10)
    #expect(count { $0.ending?.event == .timePassed && $0.blinkingAtEnding > 1 } >= 10)
    #expect(count { $0.deadline > RandomRace.timeout && $0.ending?.time == $0.deadline } >= 10)
    #expect(count { $0.ending?.event == .cancelled && $0.hasSuccessAfterEnding } >= 10)
  }
}

/// What the keys are doing, worked out from the events and effects alone.
private struct KeyStates {
  /// Started, and neither failed nor stopped since.
  private(set) var working = Set<KeyNode>()
  private(set) var blinking = Set<KeyNode>()

  mutating func follow(_ step: RandomRace.Step) {
    switch step.event {
    case .key(let node, .blinks): blinking.insert(node)
    case .key(let node, .answered): blinking.remove(node)
    case .key(let node, .failed): working.remove(node)
    default: break
    }
    for effect in step.effects {
      if case .stop(let node) = effect { working.remove(node) }
      if case .start(let node) = effect { working.insert(node) }
    }
    blinking.formIntersection(working)
  }
}

extension RandomRace {
  fileprivate var isWon: Bool { (try? ending?.result?.get()) != nil }

  /// The timeout counts from the start, or from the first prompt if a key had to be waited for.
  fileprivate var deadline: Duration {
    var hasWaitedForKey = false
    for step in stepsToEnding where step.result == nil {
      for case .show(let progress) in step.effects {
        guard case .insertKey = progress else {
          return (hasWaitedForKey ? step.time : .zero) + Self.timeout
        }
        hasWaitedForKey = true
      }
    }
    return Self.timeout
  }

  fileprivate var blinkingAtEnding: Int {
    stepsToEnding.dropLast().reduce(into: KeyStates()) { $0.follow($1) }.blinking.count
  }

  fileprivate var hasSuccessAfterEnding: Bool {
    steps.dropFirst(stepsToEnding.count).contains {
      guard case .key(_, .succeeded) = $0.event else { return false }
      return true
    }
  }
}
