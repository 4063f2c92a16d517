/// A verified signature over a request. Only `Session.approve` makes one, and it logs each.
package struct Proof: Sendable {
  package let key: KeyRecord
  package let challenge: Challenge
  package let answer: Answer
  package let facts: Assertion.Facts

  /// Throws unless one of the question's keys signed its challenge, with the flags that the
  /// answer's strength needs, and with a counter above its last. That strength must meet the
  /// challenge's policy and the key's own.
  init(verifying answer: Answer, to question: Question) throws {
    guard let key = question.keys.first(where: { $0.id == answer.keyID }),
      answer.strength >= max(question.challenge.policy, key.policy)
    else { throw KeyGateError.invalidAssertion }
    var challenge = question.challenge
    challenge.envelope = challenge.envelope ?? answer.envelope
    facts = try answer.assertion.verify(
      challenge.signedData, by: key.credential, requiring: answer.strength)
    // Both at zero means that the key keeps no counter.
    let lastCounter = question.ledger.lastUse(of: key)?.counter ?? 0
    guard facts.counter > lastCounter || lastCounter == 0 else {
      throw KeyGateError.counterWentBack(key.name)
    }
    self.key = key
    self.challenge = challenge
    self.answer = answer
  }

  /// Throws what verifying will throw, so that a broken key's answer need not end another's turn.
  package static func check(_ answer: Answer, to question: Question) throws {
    _ = try Proof(verifying: answer, to: question)
  }
}
