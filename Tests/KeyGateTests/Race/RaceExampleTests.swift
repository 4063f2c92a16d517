import KeyGateKeys
import KeyGateProof
import Testing

@Suite(.timeLimited) struct RaceExampleTests {
  private let first = KeyNode(path: "first", product: "", plugID: "1")
  private let second = KeyNode(path: "second", product: "", plugID: "2")
  private var race = Race(timeout: .seconds(30), patience: .none, absence: .noKey)

  @discardableResult
  private mutating func send(_ event: Race.Event, at now: Duration = .zero) -> [Race.Effect] {
    race.handle(event, at: now)
  }

  private func endingOfBoth(_ error: KeyGateError) -> [Race.Effect] {
    [.stop(first), .stop(second), .finish(.failure(error))]
  }

  @Test mutating func aKeyThatArrivesLateGetsTheWholeTimeout() {
    race = Race(timeout: .seconds(30), patience: .forKey, absence: .noKey)
    #expect(send(.attached([])) == [.show(.insertKey(.noKey))])
    #expect(send(.attached([first]), at: .seconds(29)) == [.start(first)])
    let asked = Race.Event.key(first, .asked(.touch, isSureToBlink: true))
    #expect(send(asked, at: .seconds(29)) == [.show(.touch)])
    send(.key(first, .blinks), at: .seconds(29))
    #expect(send(.timePassed, at: .seconds(58)) == [])
    #expect(send(.timePassed, at: .seconds(59)) == [.stop(first), .finish(.failure(.timedOut))])
  }

  @Test mutating func aCancelBeforeTheFirstScanStartsNoKey() {
    #expect(send(.cancelled) == [.finish(.failure(.cancelled))])
    #expect(send(.attached([first])) == [])
  }

  @Test mutating func noKeyIsMissedBeforeTheFirstScan() {
    #expect(send(.timePassed) == [])
    #expect(send(.attached([])) == [.finish(.failure(.noKey))])
  }

  @Test mutating func aLoneKeyHearsAtOnceThatItHasNoRival() {
    send(.attached([first]))
    #expect(send(.key(first, .asksAboutRivals)) == [.tell(first, hasRivals: false)])
  }

  @Test mutating func anotherKeyIsARivalOnceItMatches() {
    send(.attached([first, second]))
    #expect(send(.key(first, .asksAboutRivals)) == [])
    #expect(send(.key(second, .matched(mayBeStranger: false))) == [.tell(first, hasRivals: true)])
    #expect(send(.timePassed, at: Race.shortWait) == [])
  }

  @Test mutating func aSilentKeyIsNoRivalAfterAShortWait() {
    send(.attached([first, second]))
    send(.key(first, .asksAboutRivals))
    #expect(race.nextDeadline(after: .zero) == Race.shortWait)
    #expect(send(.timePassed, at: Race.shortWait) == [.tell(first, hasRivals: false)])
  }

  @Test(arguments: [[KeyGateError.keyBusy, .keyNotEnrolled], [.keyNotEnrolled, .keyBusy]])
  mutating func theMostTellingErrorIsGivenInEitherOrder(errors: [KeyGateError]) {
    send(.attached([first, second]))
    #expect(send(.key(first, .failed(errors[0]))) == [])
    #expect(send(.key(second, .failed(errors[1]))) == endingOfBoth(.keyBusy))
  }

  @Test mutating func theRightKeysErrorOutranksAStrangers() {
    send(.attached([first, second]))
    send(.key(first, .failed(.keyBusy)))
    send(.key(second, .matched(mayBeStranger: false)))
    #expect(send(.key(second, .failed(.unplugged))) == endingOfBoth(.unplugged))
  }

  @Test mutating func aRefusalEndsTheRaceOnlyIfTheKeyBlinked() {
    send(.attached([first, second]))
    var unasked = race
    #expect(unasked.handle(.key(first, .failed(.declined)), at: .zero) == [])
    send(.key(first, .blinks))
    #expect(send(.key(first, .failed(.declined))) == endingOfBoth(.declined))
  }

  @Test mutating func aHungKeyIsGivenUpOnOnceTheRightKeyHasFailed() {
    send(.attached([first, second]))
    send(.key(first, .matched(mayBeStranger: false)))
    #expect(send(.key(first, .failed(.pinBlocked))) == [])
    #expect(send(.timePassed, at: Race.shortWait * 2) == endingOfBoth(.pinBlocked))
  }
}
