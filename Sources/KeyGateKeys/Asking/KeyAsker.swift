import KeyGateOS
import KeyGateProof
import KeyGateStore

/// Gets the attached keys to do what one command needs. It can grant nothing: a `Session` verifies
/// each answer.
package final class KeyAsker {
  package var caller: Caller
  var pinKeeper: (any PINKeeper)?
  var acceptedPIN: AcceptedPIN?
  /// What each key that has answered said of itself.
  private(set) var signers: [KeyNode: KeyInfo] = [:]
  private let source: any AuthenticatorSource
  private var cardReaders: CardReaders?
  /// One of the keys that are being asked for is known to be a card.
  private var expectsCard = false

  package init(_ source: any AuthenticatorSource, for caller: Caller) {
    self.source = source
    self.caller = caller
  }

  /// The first answer that will verify, from any attached key or from `node` alone.
  package func answer(
    to question: Question, secret: (any SecretRequest)?,
    notEnrolledError: KeyGateError = .keyNotEnrolled, on node: KeyNode? = nil, cost: any PINCost
  ) throws -> Answer {
    let signer = Signer(question: question, secret: secret, notEnrolledError: notEnrolledError)
    return try answer(to: question, from: signer.ask, on: node, cost: cost)
  }

  func answer(
    to question: Question, from work: @escaping KeyWork<KeyOutcome<Signer.Signed>>,
    on node: KeyNode?, cost: any PINCost
  ) throws -> Answer {
    expectsCard = question.keys.contains(where: question.ledger.isCard)
    defer { expectsCard = false }
    var (answer, info) = try run(work, on: node, cost: cost)
    signers[answer.node] = info
    if let acceptedPIN, acceptedPIN.node == answer.node { answer.typedPIN = acceptedPIN.pin }
    return answer
  }

  /// Does `work`, and asks for the PIN if a key wants it.
  func run<Value: Sendable>(
    _ work: @escaping KeyWork<KeyOutcome<Value>>, on node: KeyNode?, mayBeTappedAgain: Bool = true,
    cost: any PINCost
  ) throws -> Value {
    var absence = KeyGateError.noKey
    while true {
      switch try race(on: node, absence: absence, mayBeTappedAgain: mayBeTappedAgain, work) {
      case .done(let value): return value
      case .needsPIN(let pending):
        let watched = WatchedCost(cost)
        do { return try finish(pending, cost: watched) } catch let error as KeyGateError {
          // A key that is pulled out while its PIN is typed may come back.
          guard error.code == .unplugged, node == nil, caller.patience > .none, !watched.isSpent
          else { throw error }
          absence = error
        }
      }
    }
  }

  /// Runs `work` on every attached key, or on `node` alone, and returns the first success.
  ///
  /// A card is another node at each tap. So if `node` is one that `mayBeTappedAgain`, every card is
  /// asked, and `work` must tell the right one.
  package func race<Value: Sendable>(
    on node: KeyNode?, absence: KeyGateError = .unplugged, mayBeTappedAgain: Bool = true,
    through other: (any AuthenticatorSource)? = nil, _ work: @escaping KeyWork<Value>
  ) throws -> Value {
    var absence = absence
    var wish: CardSearch.Wish? = expectsCard ? .expected : .unexpected
    if let node, node.isCard {
      absence = mayBeTappedAgain ? .noKey : .cardMustStay
      wish = mayBeTappedAgain ? .expected : .resting(node)
    } else if node != nil {
      absence = .unplugged
      wish = nil
    }
    let race = Race(
      timeout: caller.timeout, patience: node == nil ? caller.patience : .none, absence: absence,
      takesCards: wish != nil)
    let cards = wish.map { CardSearch(for: $0, connect: connectToReaders) }
    return try RaceRunner(race, on: other ?? source, only: node, cards: cards, work)
      .run(caller.interaction, caller.cancellation)
  }

  private func connectToReaders() throws -> CardReaders? {
    if cardReaders == nil { cardReaders = try source.cardReaders(caller.cancellation) }
    return cardReaders
  }
}
