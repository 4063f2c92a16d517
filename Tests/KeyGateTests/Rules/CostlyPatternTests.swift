import Glibc
import KeyGateSimulator
import KeyGateTestSupport
import Testing

@Suite(.timeLimited, .needsDesk, .needsRoot, .needs("age")) struct CostlyPatternTests {
  private static let hostName = #"([a-z0-9-]{1,63}\.?){1,127}"#

  let machine: RuleMachine

  init() throws { machine = try RuleMachine() }

  private func check(_ pattern: String, named name: String = "draft") throws -> Outcome {
    try machine.run(
      "cat >\(name); keygate rule check ./\(name)",
      input: "callers = alice\naccount = deploy\nrun = /usr/bin/echo {a}\nargument a = \(pattern)")
  }

  @Test func aValueThatCostsTooMuchIsRefusedAndOthersStillRun() throws {
    try machine.allow("ping", script: "echo $1", arguments: "{a}", "argument a = \(Self.hostName)")
    try machine.run("keygate run ping \(String(repeating: "a", count: 4000))").ends(
      125, "more than a second or 192 MiB")
    #expect(machine.key.touchCount == 0)
    #expect(try machine.run("keygate run ping db1.example.org").ends(0).out == "db1.example.org\n")
  }

  @Test func aCountAsLargeAsTheLongestValueStillServes() throws {
    try machine.allow("say", script: "echo $1", arguments: "{a}", "argument a = [a-z ]{1,4096}")
    #expect(try machine.run("keygate run say 'a message'").ends(0).out == "a message\n")
  }

  @Test func theCheckNamesACostlyPattern() throws {
    try check(Self.hostName).ends(0, "warning", "line 4: {a} takes more than a second")
    try check("(a{1,500}){1,500}").ends(1, "line 4", "whatever the value")
    #expect(try check(#"([a-z0-9-]{1,63}\.)+[a-z]{2,63}"#).out == "ok      ./draft\n")
  }

  @Test func aWorkerEndsWhenItsCallerGoes() throws {
    // Together these would keep a worker busy for longer than a test waits.
    for number in 1...200 {
      let pattern = "argument a = (a{1,500}){1,\(500 + number)}"
      try machine.write(
        rule: "slow\(number)", "callers = alice\naccount = deploy\nrun = /bin/echo {a}\n\(pattern)")
    }
    let caller = try machine.start("exec keygate run --list")
    try eventually("a worker and its matcher") { machine.descendants.count > 2 }
    caller.signal(SIGKILL)
    try machine.awaitRest()
  }

  @Test func theCheckWarnsOfANameThatAnAgentCannotUse() throws {
    #expect(try check("x", named: String(repeating: "n", count: 50)).out.hasPrefix("ok "))
    try check("x", named: String(repeating: "n", count: 51)).ends(0, "warning", "to 50 characters")
  }
}
