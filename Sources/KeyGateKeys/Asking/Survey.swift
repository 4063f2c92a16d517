import KeyGateOS
import KeyGateProcess
import KeyGateProof
import KeyGateStore

/// What came of asking one key something that needs no person.
package struct SurveyResult<Value: Sendable>: Sendable {
  package let node: KeyNode
  package let outcome: Result<Value, KeyGateError>
}

extension Engine {
  /// Asks every attached key at once, and then every FIDO card that lies on a reader. Once one answer
  /// `isEnough`, a key that lags gets only a little longer, and no card is looked for.
  ///
  /// Beside a USB key, the readers are left alone unless a card is enrolled, or `isCardWanted`.
  package func survey<Value: Sendable>(
    _ cancellation: Cancellation, isCardWanted: Bool = false,
    isEnough: (Value) -> Bool = { _ in false },
    _ ask: @escaping @Sendable (any Authenticator) throws -> Value
  ) throws -> [SurveyResult<Value>] {
    let plugged = try source.survey(source.attachedKeys(), cancellation, isEnough, ask)
    guard !plugged.compactMap({ try? $0.outcome.get() }).contains(where: isEnough) else {
      return plugged
    }
    let hasCard = (try? keys.load().keys.contains(where: attempts.load().isCard)) == true
    guard plugged.isEmpty || hasCard || isCardWanted else { return plugged }
    let readers: CardReaders?
    do { readers = try source.cardReaders(cancellation) } catch is ReaderTrouble { return plugged }
    guard let readers else { return plugged }
    let nodes = readers.readers(cancellation).filter(\.hasCard).map(readers.card)
    // A card that another program holds may be an enrolled one.
    let foreign: [KeyGateError?] = hasCard ? [.notAFIDOCard] : [.notAFIDOCard, .cardIsTaken]
    let cards = try readers.survey(nodes, cancellation, isEnough, ask)
    return plugged + cards.filter { !foreign.contains($0.outcome.failure) }
  }
}

extension KeyOpener {
  fileprivate func survey<Value: Sendable>(
    _ nodes: [KeyNode], _ cancellation: Cancellation, _ isEnough: (Value) -> Bool,
    _ ask: @escaping @Sendable (any Authenticator) throws -> Value
  ) throws -> [SurveyResult<Value>] {
    let mailbox = try Mailbox<SurveyResult<Value>>()
    let threads = try nodes.map { node in
      try KeyThread(opening: node, from: self) { authenticator, _ in
        let outcome = Result { try ask(authenticator.get()) }
        mailbox.post(SurveyResult(node: node, outcome: outcome.mapError(KeyGateError.init)))
      }
    }

    var results: [SurveyResult<Value>] = []
    var deadline: ContinuousClock.Instant?
    while results.count < threads.count,
      try cancellation.wait(for: mailbox.descriptor.raw, until: deadline)
    {
      results += mailbox.takeAll()
      let answers = results.compactMap { try? $0.outcome.get() }
      if deadline == nil, answers.contains(where: isEnough) { deadline = .now + .milliseconds(500) }
    }
    return threads.map { thread in
      results.first { $0.node == thread.node }
        ?? SurveyResult(node: thread.node, outcome: .failure(.keyUnresponsive))
    }
  }
}
