import KeyGateKeys
import KeyGateOS
import KeyGateProof
import Synchronization

/// A reader in this process, in place of pcscd. A card lies on it while that key is plugged in.
package final class VirtualReader: CardService {
  private struct State {
    var cards: [VirtualKey] = []
    /// Which card was there at the last look, and for which time it had been plugged in.
    var present: [Int]?
    /// A reader that has been in use, so a tap counts from the first moment.
    var events = 2
    /// A card that is laid down once the reader has been found empty so many more times.
    var coming: (card: VirtualKey, looks: Int)?
  }

  private let state = Mutex(State())

  package init() {}

  package func add(_ card: VirtualKey) {
    card.configuration.isCard = true
    state.withLock { $0.cards.append(card) }
  }

  /// Lifts whichever card is there, and lays `card` down once that has been noticed.
  package func tap(_ card: VirtualKey) {
    state.withLock { state in
      for card in state.cards { card.unplug() }
      // One look may be that of a thread which is still opening the last card.
      state.coming = (card, looks: state.present == nil ? 0 : 2)
    }
  }

  package func readers(_: Cancellation) -> [ReaderState] {
    state.withLock { state in
      if let (card, looks) = state.coming.take() {
        if looks == 0 { card.replug() } else { state.coming = (card, looks - 1) }
      }
      let index = state.cards.firstIndex(where: \.isPluggedIn)
      let present = index.map { [$0, state.cards[$0].pluggings] }
      if present != state.present { state.events += 1 }
      state.present = present
      let content: ReaderState.Content = present == nil ? .nothing : .card
      return [ReaderState(name: "Virtual reader", content: content, events: state.events)]
    }
  }

  package func connect(to _: String, _: Cancellation) throws -> any CardConnection {
    let key = state.withLock { $0.cards.first(where: \.isPluggedIn) }
    guard let card = key.flatMap(CardInterface.init) else { throw KeyGateError.cardLeft }
    return card
  }
}

extension CardInterface: CardConnection {
  func transmit(_ command: [UInt8], by _: ContinuousClock.Instant?, _: Cancellation) throws
    -> [UInt8]
  {
    guard let reply = answer(command) else { throw KeyGateError.cardLeft }
    return reply
  }

  func reset(_: Cancellation) { reset() }
}
