import KeyGateProof
import KeyGateRules

/// A caller's first message to the rule service. Nothing in it says who the caller is.
package struct RuleRequest: Codable, Sendable {
  package static let currentVersion = 1

  package private(set) var version = currentVersion
  /// Nil asks for the list of rules.
  package let call: RuleCall?
  /// Asks for a check of the sandbox. A service of an earlier release sends the list instead.
  package var checksSandbox: Bool?

  package init(_ call: RuleCall?) { self.call = call }

  /// Throws unless it is within the limits that the service relies on.
  package func check() throws {
    guard version == Self.currentVersion else {
      throw KeyGateError(
        .serviceUnavailable, "The rule service is from another version of KeyGate.",
        hint: "Run `sudo systemctl restart keygate-rulesd`. That ends the commands that it runs.")
    }
    guard call?.reason?.unicodeScalars.count ?? 0 <= 1100 else {
      throw KeyGateError(
        .limitExceeded, "The reason is over 1,000 characters.", hint: "Shorten it.")
    }
    guard call?.seconds.map({ Settings.timeoutRange.contains(.seconds($0)) }) ?? true else {
      throw KeyGateError(
        .usage, "The timeout is out of range.", hint: "Use \(Settings.timeoutRange.expectation).")
    }
  }
}
