/// What a person must do to approve a request, from the weakest to the strongest.
#if hasAttribute(nonexhaustive)
  @nonexhaustive
#endif
public enum Policy: String, CaseIterable, Codable, Comparable, Sendable {
  /// Touch the key.
  case touch
  /// Give a fingerprint where the key has a sensor; otherwise, or after a miss, its PIN.
  case verify
  /// Give a fingerprint. There is no fallback to the PIN.
  case fingerprint

  /// LocalAuthentication's name for ``verify``.
  public static let deviceOwnerAuthentication = verify
  /// LocalAuthentication's name for ``fingerprint``.
  public static let deviceOwnerAuthenticationWithBiometrics = fingerprint

  public static func < (left: Self, right: Self) -> Bool {
    allCases.firstIndex(of: left)! < allCases.firstIndex(of: right)!
  }

  package static let expectation = "touch, verify or fingerprint"
}
