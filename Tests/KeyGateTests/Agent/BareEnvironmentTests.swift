import KeyGateSimulator
import KeyGateTestSupport
import Testing

/// An MCP client starts its servers with only a few variables.
@Suite(.timeLimited, .needsDesk, .needs("age")) struct BareEnvironmentTests {
  /// The last two lead to the virtual key.
  private static let bare =
    "env -i HOME=$HOME PATH=$PATH TERM=$TERM LD_PRELOAD=$LD_PRELOAD UMOCKDEV_DIR=$UMOCKDEV_DIR"

  @Test func aLeaseIsFoundAndTheCommandGetsNoMoreVariables() throws {
    let desk = try Desk()
    desk.environment["XDG_DATA_HOME"] = desk.home["elsewhere"]
    let key = try desk.enroll()
    try desk.makeVault(["A": "value"])
    let script =
      "keygate unlock --for 1m --secret A && \(Self.bare) keygate exec --secret A env; true"
    let variables = try desk.shell(script, touches: 1, of: key).ends(0, "A=value").out
    #expect(!variables.contains("XDG_"))
  }

  @Test func keysInTheUsualPlaceStillServeAScriptThatClearsItsEnvironment() throws {
    let desk = try Desk()
    try desk.enroll()
    desk.environment["XDG_DATA_HOME"] = desk.home["elsewhere"]
    try desk.shell("\(Self.bare) keygate unlock; exit").ends(0)
  }

  @Test func anotherHomeBorrowsNothing() throws {
    let desk = try Desk()
    desk.environment["XDG_DATA_HOME"] = desk.home["elsewhere"]
    try desk.enroll()
    try desk.shell("\(Self.bare) HOME=$HOME/other keygate unlock; exit").ends(5)
  }

  @Test(.needsRoot) func withNoProgramToBorrowFromTheUsualRuntimeFolderServes() throws {
    let desk = try Desk()
    let key = try desk.enroll()
    try desk.makeVault(["A": "value"])
    try desk.home.script(
      "inside",
      """
      mount -t tmpfs none /run && mkdir -p /run/user/0 || exit
      XDG_RUNTIME_DIR=/run/user/0 keygate unlock --for 1m --secret A && keygate secret get A && keygate lock
      """)
    try desk.shell("exec \(Self.bare) unshare --mount inside", touches: 1, of: key).ends(0, "value")
  }

  @Test(.needsRoot, .needs("ssh")) func anMCPServerFindsTheForwardedKey() throws {
    let desk = try Desk()
    let key = try desk.enroll()
    let server = try Server("db1", reachedFrom: desk)
    try server.setUp()
    try server.console(
      "cat >/etc/keygate/rules/who",
      input: "callers = alice\naccount = bob\nrun = /usr/bin/id -un\n"
    ).ends(0)
    let messages = [
      #"{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-06-18"}}"#,
      #"{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"who"}}"#,
    ]
    key.clearRecord()
    try server.run(
      """
      mkfifo in out; env -i HOME=$HOME PATH=$PATH keygate mcp <>in >out &
      printf '%s\\n' '\(messages.joined(separator: "' '"))' >in; head -n 2 out; kill $!
      """
    ).ends(0, "stdout:\\nbob")
    #expect(key.touchCount == 1)
  }
}
