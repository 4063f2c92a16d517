import KeyGate
import KeyGateSSH

extension Run {
  /// `keygate ssh`. It stays as ssh's parent to serve the forwarded socket, and ends as ssh does.
  func ssh() throws -> Never {
    Ending.exit(asSSHThatEndedWith: try runSSH(invocation.program))
  }
}
