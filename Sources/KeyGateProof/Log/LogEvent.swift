/// What a log entry records. Raw values are stable, and are what `keygate log --json` prints.
#if hasAttribute(nonexhaustive)
  @nonexhaustive
#endif
public enum LogEvent: String, CaseIterable, Codable, Sendable {
  case approved, refused, lockout
  /// A command ran inside a grace window, with no touch.
  case grace
  /// Secrets were read under a lease, with no touch.
  case lease
  /// A key decrypted a file of age-plugin-fido2-hmac. That credential's signature cannot be checked.
  case decrypted
  /// An SSH key signed a login, a commit or other data.
  case signed
  /// A rule's command ended, or could not start. The entry's detail says how.
  case finished
  case enrolled, renamed, removed, reset
  /// An event from a later release of KeyGate.
  case unknown
}
