import Glibc
import KeyGateModel
import KeyGateOS

/// A caller's first message to the rule service. Nothing in it says who the caller is.
package struct RuleRequest: Codable, Sendable {
  package static let currentVersion = 1

  package private(set) var version = currentVersion
  /// Nil asks for the list of rules.
  package let call: RuleCall?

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

/// A request to run a rule, and how the caller would like the asking done.
package struct RuleCall: Codable, Sendable {
  package var rule: String
  package var values: [String]
  /// It can raise the rule's policy, and never lower it.
  package var policy: Policy?
  package var reason: String?
  package var seconds: Int?
  /// As with `--wait`.
  package var waits = false
  /// As with the setting `queue`.
  package var queues = false
  /// The caller offers to ask for the PIN on a terminal.
  package var hasTerminal = false
  /// The caller's stdout and stderr lead to one place.
  package var hasOneOutput = false
  /// The caller's `XDG_RUNTIME_DIR`, for a system that has no /run/user.
  package var runtimeFolder: String?
  package var isOverSSH = false
  /// The socket of a forwarded agent follows the request, as a descriptor.
  package var hasAgent = false

  package init(rule: String, values: [String]) {
    self.rule = rule
    self.values = values
  }
}

/// What a caller or the display sends after that.
package enum RuleAnswer: Codable, Equatable, Sendable {
  /// The display's first message.
  case ready(hasApprover: Bool)
  /// To a question. A PIN follows a `yes` to `pin`.
  case yes
  case no
  case unanswered
  /// This end has no way to ask for a PIN.
  case cannotAsk
  case signal(RelayedSignal)
}

/// The only signals that a caller can have sent to a command.
package enum RelayedSignal: String, Codable, CaseIterable, Sendable {
  case interrupt, quit, terminate, hangUp

  package var number: Int32 {
    switch self {
    case .interrupt: SIGINT
    case .quit: SIGQUIT
    case .terminate: SIGTERM
    case .hangUp: SIGHUP
    }
  }
}
