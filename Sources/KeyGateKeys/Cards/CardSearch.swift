import KeyGateOS
import KeyGateProof

/// One race's look-out for cards.
struct CardSearch {
  /// Which card the race is for.
  enum Wish {
    /// None is known of, but one that is tapped may serve.
    case unexpected
    /// The request waits for a tap, as it would for a touch.
    case expected
    /// Only this one, which must not have been lifted.
    case resting(KeyNode)
  }

  private let wish: Wish
  /// Nil on a machine that has no pcscd.
  private let connect: () throws -> CardReaders?
  private(set) var readers: CardReaders?
  private(set) var tapped: Set<KeyNode> = []
  private var watch = TapWatch()

  init(for wish: Wish, connect: @escaping () throws -> CardReaders?) {
    self.wish = wish
    self.connect = connect
  }

  mutating func begin(at now: () -> Duration, _ cancellation: Cancellation) throws -> Race.Event {
    do { readers = try connect() } catch let trouble as ReaderTrouble {
      return .cards([], absence: isExpected ? .readersUnusable(trouble) : nil)
    }
    return look(at: now, cancellation)
      ?? .cards([], absence: isExpected ? .readersUnusable(.noService) : nil)
  }

  /// Nil until there are readers to look at.
  mutating func look(at now: () -> Duration, _ cancellation: Cancellation) -> Race.Event? {
    guard let readers else { return nil }
    let states = readers.readers(cancellation)
    tapped = Set(watch.taps(among: states, at: now()).map(readers.card))
    let cards = states.filter(\.hasCard).map(readers.card)
    if case .resting(let card) = wish { return .cards(cards.filter { $0 == card }, absence: nil) }
    guard !states.isEmpty else { return .cards([], absence: isExpected ? .noReader : nil) }
    return .cards(cards, absence: isExpected ? .noCard : .noKeyOrCard)
  }

  private var isExpected: Bool {
    guard case .expected = wish else { return false }
    return true
  }
}
