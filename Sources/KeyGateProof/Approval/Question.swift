import KeyGateOS

/// What is put to the keys. Whoever carries it to them is not trusted.
package struct Question: Codable, Sendable {
  package let challenge: Challenge
  /// The credentials that may sign.
  package let keys: [KeyRecord]
  /// It has each key's last counter, and nothing about a PIN.
  package let ledger: Ledger

  package init(_ challenge: Challenge, keys: [KeyRecord], ledger: Ledger) {
    self.challenge = challenge
    self.keys = keys
    var ledger = ledger
    ledger.pinShapes = nil
    self.ledger = ledger
  }
}

/// What came back from a key. Nothing in it has been verified.
package struct Answer: Sendable {
  /// The `KeyRecord.id` of the credential that is said to have signed.
  package let keyID: String
  package let assertion: Assertion
  /// What the key was asked to check.
  package let strength: Policy
  package let node: KeyNode
  /// What a key on another machine signed around the challenge.
  package var envelope: Envelope?
  /// The hmac-secret output, if it was asked for.
  package var secret: SecretBytes?
  /// The PIN that the person typed, and this key accepted.
  package var typedPIN: SecretBytes?
  /// For the log: the PIN was not typed for this request.
  package var usedRememberedPIN = false
  /// What was learnt of the key's model on the way.
  package var habit: ModelHabit?

  package init(keyID: String, assertion: Assertion, strength: Policy, node: KeyNode) {
    self.keyID = keyID
    self.assertion = assertion
    self.strength = strength
    self.node = node
  }
}
