import KeyGateProof

/// Keeps the account's password from spending the key's PIN tries.
///
/// Some lockers, and `sudo -S`, answer a prompt with whatever they were given, and never show it.
/// `sudo -p` shows it in other words. The answer is then as likely the password as the PIN.
package enum PINScreening {
  case send
  /// Ask the person whether they meant it.
  case confirm
  case withhold

  /// Nobody reads a prompt and types a PIN in less time.
  package static let readingTime = Duration.milliseconds(250)
  /// What CTAP gives a key whose last PIN was right.
  private static let allTries = 8

  package init(
    _ answer: PINShape, after delay: Duration, known: [PINShape], triesLeft: Int, atGreeter: Bool
  ) {
    let isFamiliar = known.isEmpty ? answer.isNumeric : known.contains(answer)
    // A password can have the length of a PIN with letters, so such answers get three tries.
    if isFamiliar, answer.isNumeric || triesLeft > Self.allTries - 3 {
      self = .send
    } else if delay < Self.readingTime {
      self = .withhold
    } else {
      // The PIN may have been changed, so an unfamiliar one gets one try with no question.
      // At a greeter it is more likely the password again.
      self = triesLeft >= Self.allTries && !atGreeter ? .send : .confirm
    }
  }
}

extension KeyRecord {
  /// Whether the key is sure to ask for its PIN. One that always verifies may ask unforeseen.
  package func needsPIN(under asked: Policy) -> Bool {
    (max(asked, policy) > .touch || isHidden) && !has(.fingerprint)
  }
}
