import KeyGateSimulator
import KeyGateTestSupport

extension Server {
  /// A server whose sudo takes `key`. The desk is left with no PIN helper, and the key's record empty.
  static func enrolling(
    _ key: VirtualKey, pin: String, from desk: Desk, mode: String = "--passwordless --policy touch"
  ) throws -> Server {
    let server = try Server("db1", reachedFrom: desk)
    try desk.answerPIN(pin)
    try server.setUp(mode)
    desk.environment["KEYGATE_ASKPASS"] = nil
    key.clearRecord()
    return server
  }
}
