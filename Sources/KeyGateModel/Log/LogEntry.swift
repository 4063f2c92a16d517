/// One line of the log. Only an approval is signed.
package struct LogEntry: Codable, Equatable, Sendable {
  package enum Event: String, CaseIterable, Codable, Sendable {
    case approved, refused, lockout
    /// A command ran inside a grace window, with no touch.
    case grace
    case enrolled, renamed, removed, reset
  }

  package static let currentVersion = 1

  package var version = currentVersion
  package let event: Event
  package let time: Int64
  package var key: String?
  package var keyID: String?
  package var request: Challenge?
  package var assertion: Assertion?
  /// The error's code, or what changed.
  package var detail: String?

  package init(
    event: Event, time: Int64, key: String? = nil, keyID: String? = nil, request: Challenge? = nil,
    assertion: Assertion? = nil, detail: String? = nil
  ) {
    self.event = event
    self.time = time
    self.key = key
    self.keyID = keyID
    self.request = request
    self.assertion = assertion
    self.detail = detail
  }
}
