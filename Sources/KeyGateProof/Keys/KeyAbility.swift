/// Something that a key can do beyond sensing a touch.
#if hasAttribute(nonexhaustive)
  @nonexhaustive
#endif
public enum KeyAbility: String, Codable, Sendable {
  /// It has a PIN set.
  case pin
  /// It has a fingerprint sensor with a finger enrolled.
  case fingerprint
  /// It has hmac-secret, so it can open a vault.
  case secrets
  /// An ability that a later release of KeyGate recorded.
  case unknown
}
