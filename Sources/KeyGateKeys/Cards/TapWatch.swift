/// Tells a card that was tapped during a request from one that was lying on its reader.
///
/// A card has no button: it takes being powered for a touch. So only a card that is seen to arrive
/// shows that a person is there. In doubt, it was no tap.
package struct TapWatch {
  /// A reader that has just been woken may report its card as new for this long.
  package static let settlingTime = Duration.seconds(1)
  /// A longer pause between two looks means that the machine slept, or the process was stopped.
  package static let longestPause = Duration.seconds(3)

  private struct Reader {
    /// Its count of events when a tap could first have been told.
    var events: Int
    let isSettledAt: Duration
  }

  private var known: [String: Reader] = [:]
  private var lastLook: Duration?

  package init() {}

  /// Takes the next look at the readers, and returns those whose card has been tapped.
  package mutating func taps(among readers: [ReaderState], at now: Duration) -> [ReaderState] {
    let isUnbroken = lastLook.map { now - $0 <= Self.longestPause } ?? false
    let isFirstLook = lastLook == nil
    lastLook = now
    let earlier = isUnbroken ? known : [:]
    known = [:]
    return readers.filter { state in
      // A reader that has seen a card come or go before the request is awake already.
      let isAwake = isFirstLook && state.events > 0
      var reader =
        earlier[state.name]
        ?? Reader(events: state.events, isSettledAt: isAwake ? now : now + Self.settlingTime)
      if now < reader.isSettledAt || state.events < reader.events { reader.events = state.events }
      known[state.name] = reader
      return state.hasCard && state.events > reader.events
    }
  }
}
