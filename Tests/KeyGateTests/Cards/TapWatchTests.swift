import KeyGateKeys
import Testing

/// Each case is a list of looks at one reader: the time in ms, whether it has a card, and its count.
@Suite struct TapWatchTests {
  private func taps(_ looks: [(Int, Bool, Int)?]) -> [Bool] {
    var watch = TapWatch()
    var time = 0
    return looks.map { look in
      time = look?.0 ?? time + 150
      let readers = look.map { [ReaderState(name: "reader", hasCard: $0.1, events: $0.2)] } ?? []
      return !watch.taps(among: readers, at: .milliseconds(time)).isEmpty
    }
  }

  @Test func aCardThatArrivesIsATapAndOneThatWasThereIsNot() {
    #expect(taps([(0, false, 2), (150, true, 3), (300, true, 3)]) == [false, true, true])
    #expect(taps([(0, true, 3), (2000, true, 3), (4000, true, 3)]) == [false, false, false])
  }

  @Test func aLiftAndATapBetweenTwoLooksCount() {
    #expect(taps([(0, true, 3), (150, true, 5)]) == [false, true])
  }

  @Test func aCardThatANewlyStartedReaderFindsLateIsNoTap() {
    let looks = [(0, false, 0), (450, true, 1), (1500, true, 1), (2000, true, 3)]
    #expect(taps(looks) == [false, false, false, true])
  }

  @Test func aReaderThatIsPluggedInWithItsCardGivesNoTap() {
    #expect(taps([nil, (300, false, 4), (600, true, 5), (2000, true, 5)]).allSatisfy { !$0 })
  }

  @Test func norDoesOneThatWentUnseenForAMoment() {
    #expect(taps([(0, true, 3), nil, (300, true, 5), (2000, true, 5)]).allSatisfy { !$0 })
  }

  @Test func norDoesOneThatWokeWithTheMachine() {
    let looks = [(0, true, 3), (60000, false, 4), (60400, true, 5), (62000, true, 5)]
    #expect(taps(looks).allSatisfy { !$0 })
  }
}
