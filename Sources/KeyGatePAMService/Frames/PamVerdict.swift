/// The service's last word, which the module turns into a PAM return code.
package enum PamVerdict: UInt8, Sendable {
  case granted = 1
  case denied, lockedOut, unavailable, timedOut, notEnrolled, unknownUser, forbidden, noAnswer
}
