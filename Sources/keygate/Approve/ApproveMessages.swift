import KeyGateEngine
import KeyGateWire

/// What a request with no terminal sends to `keygate approve`.
enum ApproveRequest: Codable {
  /// The first message. The person has `seconds` to answer.
  case ask(lines: [String], seconds: Int)
  /// Or the first message of a rule's request whose caller has a terminal. It takes no answer.
  case show(lines: [String])
  /// Another touch of the same request.
  case step(String)
  case progress(String)
  case problem(String)
  case pin(keyName: String, triesLeft: Int, seconds: Int)
  case confirmLastTry(keyName: String, triesLeft: Int, seconds: Int)
  case ended(failure: String?)
}

/// The person's answer. A PIN follows a `yes` to `pin`.
enum ApproveAnswer: Codable {
  case yes, no, unanswered
}

extension UserSocket {
  static func approve() throws -> UserSocket {
    UserSocket(named: "approve-1", in: try Locations.user().runtimeFolder())
  }
}
