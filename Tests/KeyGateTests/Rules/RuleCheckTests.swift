import Glibc
import KeyGateSimulator
import KeyGateTestSupport
import Testing

@Suite(.timeLimited, .needsDesk, .needsRoot, .needs("age")) struct RuleCheckTests {
  let machine: RuleMachine
  var key: VirtualKey { machine.key }

  init() throws { machine = try RuleMachine() }

  private func check(_ run: String, _ pattern: String) throws -> Outcome {
    try machine.run(
      "cat >draft; keygate rule check draft",
      input: "callers = alice\naccount = deploy\nrun = \(run)\nargument a = \(pattern)")
  }

  @Test func itWarnsOfTheKnownTraps() throws {
    try check("/bin/sh -c {a}", ".+").ends(0, "line 4: sh runs what its arguments say")
    try check("/usr/bin/env {a}", "[a-z]+").ends(0, "env runs")
    for pattern in [".*", "[a-z/.]+", "/var/log/.*", #"/srv/.+\.sql"#] {
      try check("/usr/bin/cat {a}", pattern).ends(0, "line 4: {a} takes any path")
    }
    try check("/usr/bin/cat {a}", "--[a-z]+").ends(0, "takes any option")
    try check("/usr/bin/cat /var/home/alice/list {a}", "x").ends(
      0, "line 3", "belongs to another user")
  }

  @Test func aNarrowRuleGetsNoWarning() throws {
    for (run, pattern) in [("/usr/bin/cat {a}", "[a-z]+"), ("/bin/sh /etc/profile {a}", "up|down")]
    {
      #expect(try check(run, pattern).ends(0).out == "ok      draft\n")
    }
  }

  @Test func itNamesEachFaultOfEachRuleByLine() throws {
    try machine.write(rule: "one", "callers = alice\nacount = x\nrun = id")
    try machine.write(rule: "two", "callers = alicia\naccount = nobody-here\nrun = /no/such")
    try machine.write(rule: "two.bak", "")
    try machine.run("keygate rule check").ends(
      1, "one, line 2", "one, line 3", "two, line 1: There is no user",
      "two, line 2: There is no account",
      "two, line 3: /no cannot be reached", "two.bak: It is ignored")
    #expect(try machine.run("keygate rule check two --json").ends(1).json.ok == false)
    try machine.run("keygate rule check absent").ends(1, "cannot be read")
  }

  @Test func doctorSaysWhereTheBoundaryIsVoid() throws {
    try machine.allow("say", script: "")
    let boundary = {
      try machine.run("keygate doctor --json").json.checks?.filter { $0.check == "rule boundary" }
    }
    #expect(try boundary()?.isEmpty == true)
    try machine.asRoot("echo docker:x:999:alice >>/etc/group")
    #expect(try boundary()?.first?.message.contains("group docker") == true)
    try machine.asRoot("rm /run/keygate/rules.socket; chmod 777 /run/bin/say")
    try machine.run("keygate doctor").ends(1, "Nothing listens", "1 with faults")
  }

  @Test func aNameMeansTheInstalledRuleAndAProgramThatCannotRunIsNamed() throws {
    try machine.allow("say", script: "")
    try machine.asRoot("chmod 711 /run/bin/say")
    try machine.run("keygate rule check say").ends(1, "with sudo")
    try machine.asRoot("cd /run; mkdir say; keygate rule check say").ends(
      0, "rules/say, line 2: deploy may not run")
    try machine.asRoot("chmod 755 /run/bin/say; echo true >/run/bin/say")
    try machine.run("keygate rule check say").ends(0, "has no `#!` line")
  }
}
