import FoundationEssentials

/// One entry of the log, as it is stored. Only `approved` and `signed` have an assertion.
package struct LogRecord: Codable, Equatable, Sendable {
  package static let currentVersion = 2

  package private(set) var version = currentVersion
  /// A `LogEvent`'s name, or the name of an event from a later release.
  package let event: String
  package let time: Int64
  package var key: String?
  package var keyID: String?
  package var request: Challenge?
  package var assertion: Assertion?
  /// True for an approval whose PIN came from the agent.
  package var rememberedPIN: Bool?
  /// The error's code, or what changed.
  package var detail: String?
  /// The hash of the entry before this one, or empty if there was none. Nil in version 1.
  package var previous: String?
  /// True for the first entry after a rotation, whose `previous` is in the older file.
  package var startsFile: Bool?

  package init(event: String, time: Int64) {
    self.event = event
    self.time = time
  }
}

/// Where the log stood when a request was made. Signing it ties the approval to all that came
/// before, because each entry holds the hash of the one before it.
package struct LogPosition: Codable, Equatable, Sendable {
  /// The hash of the log's last entry, or empty if it had none.
  package let head: String
  /// Whether a rotation may put that entry and the approval in different files. Only then may the
  /// entry be gone while the approval is still there.
  package let isNearRotation: Bool
  /// The same hash for the separate file of refusals.
  package let refusalsHead: String

  package init(head: String, isNearRotation: Bool, refusalsHead: String) {
    self.head = head
    self.isNearRotation = isNearRotation
    self.refusalsHead = refusalsHead
  }
}
