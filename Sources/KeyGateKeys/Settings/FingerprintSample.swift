import CFido2

/// One press of a finger that a sensor is learning.
public struct FingerprintSample: Equatable, Sendable {
  /// The good samples so far.
  public let taken: Int
  /// How many more good ones the sensor wants. It may change its mind.
  public let remaining: Int
  /// What to do differently, in a plain sentence. Nil after a good sample.
  public let advice: String?

  /// The words for CTAP's lastEnrollSampleStatus.
  static func advice(for status: Int32) -> String? {
    switch status {
    case FIDO_BIO_ENROLL_FP_GOOD: nil
    case FIDO_BIO_ENROLL_FP_TOO_HIGH: "Too high. Move your finger down a little."
    case FIDO_BIO_ENROLL_FP_TOO_LOW: "Too low. Move your finger up a little."
    case FIDO_BIO_ENROLL_FP_TOO_LEFT: "Too far left. Move your finger to the right."
    case FIDO_BIO_ENROLL_FP_TOO_RIGHT: "Too far right. Move your finger to the left."
    case FIDO_BIO_ENROLL_FP_TOO_FAST: "Too fast. Move your finger more slowly."
    case FIDO_BIO_ENROLL_FP_TOO_SLOW: "Too slow. Move your finger more quickly."
    case FIDO_BIO_ENROLL_FP_POOR_QUALITY: "Not clear. Wipe the sensor, and dry your finger."
    case FIDO_BIO_ENROLL_FP_TOO_SKEWED: "At too much of an angle. Lay your finger straight."
    case FIDO_BIO_ENROLL_FP_TOO_SHORT: "Too short. Keep your finger there a little longer."
    case FIDO_BIO_ENROLL_FP_MERGE_FAILURE:
      "That did not fit the others. Use the same finger each time."
    case FIDO_BIO_ENROLL_NO_USER_ACTIVITY: "The sensor felt no finger. Cover all of it."
    case FIDO_BIO_ENROLL_NO_USER_PRESENCE_TRANSITION: "Lift your finger between samples."
    default: "The sensor could not use that. Try again."
    }
  }
}
