/// Tells a card that was tapped during a request from one that was lying on its reader.
///
/// A card has no button: it takes being powered for a touch. So only a card that arrives on a reader
/// that was seen empty shows that a person is there. In doubt, it was no tap.
package struct TapWatch {
  /// A reader that has just been woken may miss its card for this long.
  private static let settlingTime = Duration.seconds(1)
  /// A longer pause between two looks means that the machine slept, or the process was stopped.
  private static let longestPause = Duration.seconds(3)

  private struct Reader {
    let isSettledAt: Duration
    var wasEmpty = false
    /// Its count of events when the card that was tapped arrived.
    var tap: Int?
  }

  private var known: [String: Reader] = [:]
  private var lastLook: Duration?

  package init() {}

  /// Takes the next look at the readers, and returns those whose card has been tapped.
  package mutating func taps(among readers: [ReaderState], at now: Duration) -> [ReaderState] {
    let isFirstLook = lastLook == nil
    let earlier = now - (lastLook ?? now) <= Self.longestPause ? known : [:]
    lastLook = now
    known = [:]
    for state in readers {
      // A reader that has seen a card come or go before the request is awake already.
      let isAwake = isFirstLook && state.events > 0
      var reader =
        earlier[state.name] ?? Reader(isSettledAt: isAwake ? now : now + Self.settlingTime)
      if state.hasCard, reader.wasEmpty { reader.tap = state.events }
      reader.wasEmpty = state.content == .nothing && now >= reader.isSettledAt
      known[state.name] = reader
    }
    return readers.filter { $0.hasCard && known[$0.name]?.tap == $0.events }
  }
}
