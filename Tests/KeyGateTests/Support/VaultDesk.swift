import KeyGateSimulator
import KeyGateTestSupport
import Testing

/// A desk with one key and a vault, for scripts whose touches are counted.
struct VaultDesk {
  let desk: Desk
  let key: VirtualKey
  var home: Home { desk.home }

  init(_ secrets: [String: String] = [:]) throws {
    desk = try Desk()
    key = try desk.enroll()
    try desk.makeVault(secrets)
  }

  /// Expects the script to end with `status`, having taken this many touches.
  @discardableResult
  func run(
    _ script: String, touches: Int = 1, status: Int32 = 0,
    sourceLocation: SourceLocation = #_sourceLocation
  ) throws -> Outcome {
    key.clearRecord()
    let outcome = try desk.shell(script).ends(status, sourceLocation: sourceLocation)
    #expect(key.touchCount == touches, "\(outcome)", sourceLocation: sourceLocation)
    return outcome
  }

  func value(_ name: String, sourceLocation: SourceLocation = #_sourceLocation) throws -> String {
    try desk.run("secret", "get", name).ends(0, sourceLocation: sourceLocation).out
  }

  var names: [String] {
    get throws { try desk.run("secret", "list").out.split(separator: "\n").map(String.init) }
  }

  /// Turns the `lease` setting on, and opens that lease by reading `name`.
  func openEverydayLease(by name: String) throws {
    try desk.succeed(["config", "lease", "1h"])
    try desk.succeed(["secret", "get", name])
  }
}
