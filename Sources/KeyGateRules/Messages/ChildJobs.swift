/// One value for a matcher to try. Its result is a `WholePattern.Verdict`.
package struct MatcherJob: Codable, Hashable, Sendable {
  /// As bytes, since Swift takes two spellings of one letter for the same text, and a pattern does not.
  package let pattern: [UInt8]
  package let value: [UInt8]

  package init(pattern: String, value: String) {
    self.pattern = Array(pattern.utf8)
    self.value = Array(value.utf8)
  }
}

/// What an opener is told before the key blinks, so that it can refuse what cannot work.
///
/// After the proof it gets the key's secret, and then the vault as a descriptor. Its result is the
/// value of each of `names`, in order.
package struct OpenerJob: Codable, Sendable {
  package let path: String
  package let vaultExists: Bool
  /// Whether an enrolled key has joined the vault.
  package let hasReaders: Bool
  package let names: [String]
  package let timeout: Duration

  package init(
    path: String, vaultExists: Bool, hasReaders: Bool, names: [String], timeout: Duration
  ) {
    self.path = path
    self.vaultExists = vaultExists
    self.hasReaders = hasReaders
    self.names = names
    self.timeout = timeout
  }
}

/// What a masker is told, in this order. It was handed a descriptor that is readable once a writer
/// may be ended in mid-word, and then the source and the destination of each stream.
package enum MaskerStep: Codable, Sendable {
  /// The secrets follow. The reply is `done`.
  case start
  /// The reply is `quiet`, once the streams have ended or nothing has come for a second.
  case commandEnded
  /// The reply is `done`, once all that was written has been passed on.
  case finish
}
