import KeyGateKeys
import Testing

@Suite struct TapWatchTests {
  /// The time in ms, what the reader holds, and its count of events. Nil is a look that finds no reader.
  private typealias Look = (Int, ReaderState.Content, Int)?

  private func taps(_ looks: Look...) -> [Bool] {
    var watch = TapWatch()
    var time = 0
    return looks.map { look in
      time = look?.0 ?? time + 150
      let readers = look.map { [ReaderState(name: "reader", content: $0.1, events: $0.2)] } ?? []
      return !watch.taps(among: readers, at: .milliseconds(time)).isEmpty
    }
  }

  @Test func aCardThatArrivesIsATapAndOneThatWasThereIsNot() {
    #expect(taps((0, .nothing, 2), (150, .card, 3), (300, .card, 3)) == [false, true, true])
    #expect(taps((0, .card, 3), (2000, .card, 3), (4000, .card, 3)) == [false, false, false])
    #expect(taps((0, .card, 3), (150, .nothing, 4), (300, .card, 5)) == [false, false, true])
  }

  /// pcscd counts a card anew after one failed poll.
  @Test func aCardThatWasNeverSeenAwayIsNoTap() {
    #expect(!taps((0, .card, 3), (150, .card, 4), (300, .card, 6)).contains(true))
    #expect(!taps((0, .card, 3), (150, .unknown, 3), (300, .card, 4)).contains(true))
  }

  @Test func aCardThatANewlyStartedReaderFindsLateIsNoTap() {
    #expect(!taps((0, .nothing, 0), (900, .nothing, 0), (1050, .card, 1)).contains(true))
    #expect(taps((0, .nothing, 0), (1050, .nothing, 0), (1200, .card, 1)).last == true)
  }

  @Test func aReaderThatIsPluggedInWithItsCardGivesNoTap() {
    #expect(!taps(nil, (300, .nothing, 4), (600, .card, 5), (2000, .card, 5)).contains(true))
  }

  @Test func norDoesOneThatWentUnseenForAMoment() {
    #expect(!taps((0, .nothing, 2), nil, (300, .card, 3), (2000, .card, 3)).contains(true))
  }

  @Test func norDoesOneThatWokeWithTheMachine() {
    #expect(!taps((0, .card, 3), (60000, .nothing, 4), (60400, .card, 5)).contains(true))
  }
}
