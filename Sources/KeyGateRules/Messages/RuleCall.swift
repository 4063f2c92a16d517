import Glibc
import KeyGateMonitor
import KeyGateProof
import KeyGateWire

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

  /// From a reader, which can say no more than the caller could.
  package init(from fields: inout Fields) throws {
    rule = try fields.text(atMost: 16384)
    policy = try fields.optional { try $0.word() }
    reason = try fields.optional { try $0.text(atMost: 4400) }
    seconds = try fields.optional { try $0.number(in: 1...3600) }
    runtimeFolder = try fields.optional { try $0.text(atMost: 4096) }
    waits = try fields.flag()
    queues = try fields.flag()
    hasTerminal = try fields.flag()
    hasOneOutput = try fields.flag()
    isOverSSH = try fields.flag()
    hasAgent = try fields.flag()
    values = []
    while !fields.isAtEnd { values.append(try fields.text(atMost: 65536)) }
  }
}

/// What the rule service sends besides `PromptMessage`s.
package enum RuleReply: Codable, Sendable {
  case rules(RuleList)
  case sandboxWorks
  /// The last message after `approved`, which the command's three streams follow as descriptors.
  /// The status is as `waitpid` gives it.
  case ended(waitStatus: Int32)
  /// It is the same on the wire as `PromptMessage.failed`.
  case failed(RelayedError)
}

/// What the rule service is sent besides a request and `PromptAnswer`s.
package enum RuleNotice: Codable, Sendable {
  /// The display's first message.
  case ready(hasApprover: Bool)
  /// From a caller whose command runs.
  case signal(RelayedSignal)
}

/// The first field of a reader's result: what the caller wants. The fields of a `RuleCall` follow `run`.
package enum RuleRequestKind: String, Sendable { case list, check, run }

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
