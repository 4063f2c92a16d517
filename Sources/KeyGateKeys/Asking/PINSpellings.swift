import KeyGateOS

extension SecretBytes {
  /// The ways to spell a typed PIN to a key that has `triesLeft`, in the order to try them.
  ///
  /// CTAP demands Unicode's composed form, NFC. But some tools set a PIN just as it was typed, so
  /// where the two differ the typed one follows. It never takes one of the key's last two tries
  /// unasked: there each try is confirmed, and the spellings take turns.
  package func pinSpellings(triesLeft: Int) -> [SecretBytes] {
    guard let composed, !composed.matches(self) else { return [self] }
    if triesLeft > 3 { return [composed, self] }
    return triesLeft == 2 ? [self] : [composed]
  }
}
