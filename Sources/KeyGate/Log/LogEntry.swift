/// One line of the log. Only an approval is signed.
package struct LogEntry: Codable, Equatable, Sendable {
  package enum Event: String, CaseIterable, Codable, Sendable {
    case approved, refused, lockout
    /// A command ran inside a grace window, with no touch.
    case grace
    case enrolled, renamed, removed, reset
  }

  static let currentVersion = 1

  var version = currentVersion
  package let event: Event
  package let time: Int64
  package var key: String?
  var keyID: String?
  package var request: Challenge?
  var assertion: Assertion?
  /// The error's code, or what changed.
  package var detail: String?
}
