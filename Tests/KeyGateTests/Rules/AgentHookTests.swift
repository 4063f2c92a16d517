import KeyGateSimulator
import KeyGateTestSupport
import Testing

/// Runs the pre-tool hook of docs/guides/agents.md, as it stands there.
@Suite(.timeLimited, .needsDesk, .needs("jq")) struct AgentHookTests {
  let desk: Desk
  let key: VirtualKey

  init() throws {
    desk = try Desk()
    key = try desk.enroll()
    try desk.home.write("bin/hook", recipe(in: "agents", containing: "tool_input"), mode: 0o700)
  }

  /// Every client reads stdout as a decision, so it must stay empty.
  private func hook(_ input: String) throws -> Outcome {
    let outcome = try desk.launch([desk.home["bin/hook"]], input: Array(input.utf8)).wait()
    #expect(outcome.out.isEmpty)
    return outcome
  }

  private func hook(command: String) throws -> Outcome {
    try hook(#"{"tool_name":"Bash","tool_input":{"command":"\#(command)"}}"#)
  }

  @Test func onlyARiskyCommandTakesATouchAndTheHookRunsNone() throws {
    try hook(command: "ls").ends(0)
    #expect(key.touchCount == 0)
    try hook(command: "touch ran; git push $(touch ran)").ends(0, "git push")
    #expect(key.touchCount == 1 && !desk.home.has("ran"))
  }

  @Test func everyFailureIsStatusTwoWithAReason() throws {
    for input in ["", "junk", "{}", #"{"tool_input":{"command":["git","push"]}}"#] {
      try hook(input).ends(2, "could not read")
    }
    key.configuration.touch = .decline
    try hook(command: "git push").ends(2, "Do not retry")
    key.unplug()
    try hook(command: "git push").ends(2, "Do not retry")
    try desk.shell("rm bin/keygate")
    try hook(command: "git push").ends(2, "Do not retry")
  }
}
