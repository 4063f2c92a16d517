import KeyGateSimulator
import KeyGateTestSupport
import Testing

@Suite(.timeLimited, .needsDesk) struct LogQueryTests {
  let desk: Desk
  let key: VirtualKey

  /// The log holds a rename on 1 March 2020 at 12:00 UTC, then an enrolment and a refusal.
  init() throws {
    desk = try Desk()
    desk.environment["TZ"] = "UTC"
    try desk.home.write(Home.log, #"{"event":"renamed","time":1583064000,"version":1}"#)
    key = try desk.enroll()
    key.unplug()
    try desk.run("unlock")
  }

  private func events(_ flags: [String]) throws -> String? {
    try desk.run(["log", "--json"] + flags).ends(0).json.entries?.compactMap(\.event).joined(
      separator: " ")
  }

  @Test(arguments: [
    (["--since", "2h"], "approved enrolled refused"),
    (["--since", "Yesterday"], "approved enrolled refused"),
    (["--since", "2020-03-01 12:00", "--event", "renamed"], "renamed"),
    (["--since", "2020-03-01T12:00:01", "--event", "renamed"], ""),
    (["--since", "2999-01-01"], ""),
    (["--since", "36500d", "--event", "Renamed,refused"], "renamed refused"),
    (["--last", "2"], "enrolled refused"), (["--last", "0"], ""),
    (["--last", "1", "--event", "approved", "--event", "renamed"], "approved"),
  ])
  func filtersChooseEntries(flags: [String], expected: String) throws {
    #expect(try events(flags) == expected)
  }

  @Test(arguments: [
    ("--since", "2021-02-31", "2026-03-01"), ("--since", "soon", "7d"),
    ("--last", "-1", "a number"),
    ("--event", "aproved", "Did you mean `approved`?"),
  ])
  func aBadFilterIsExplained(flag: String, value: String, advice: String) throws {
    #expect(try desk.run("log", "--json", flag, value).ends(2, advice).json.error?.code == "usage")
  }

  @Test func aFilterHidesNoEditFromVerify() throws {
    try desk.shell("sed -i 's/Prove that/Show that/' \(Home.log)").ends(0)
    try desk.run("log", "--verify", "--last", "1").ends(1, "was edited")
  }

  @Test func theChainOfProgramsIsShownAndSigned() throws {
    key.replug()
    try desk.home.script("outer", "inner; true")
    try desk.home.script("inner", "keygate unlock; true")
    try desk.shell("outer").ends(0)
    #expect(try desk.run("log", "--last", "1").out.contains(/by inner \(pid \d+\) < outer \(pid/))
    let json = try desk.run("log", "--last", "1", "--json").out
    #expect(json.contains(/"requester":"inner \(pid \d+\)"/) && json.contains(#""chain":["inner"#))
    try desk.shell("sed -i 's/outer (pid/other (pid/' \(Home.log); keygate log --verify").ends(
      1, "edited")
  }

  @Test func verifyingALongLogShowsProgressOnTheTerminalAlone() throws {
    #expect(try desk.onTerminal("log", "--verify").wait().screen == "")
    let unchained = #"{"event":"renamed","time":1583064000,"version":1}"# + "\n"
    try desk.home.write(
      Home.log, desk.home.read(Home.log) + String(repeating: unchained, count: 9000))
    let outcome = try desk.onTerminal("log", "--verify").wait().ends(0)
    #expect(
      outcome.screen.contains("Verifying the log: 50%") && outcome.screen.hasSuffix("\r\u{1b}[K"))
    #expect(!outcome.out.contains("Verifying"))
  }

  @Test func aLogOfJunkIsCountedAndNotListed() throws {
    try desk.shell("yes x | head -c 1000000 >\(Home.log).1")
    let outcome = try desk.run("log", "--verify").ends(
      0, "500000 lines cut short", "1 approval verified")
    #expect(outcome.bytes.count < 10_000)
  }

  @Test func aLogSavedByAnEditorReadsTheSame() throws {
    let clean = try desk.run("log", "--verify").out
    try desk.home.write(
      Home.log, "\u{feff}" + desk.home.read(Home.log).replacing("\n", with: "\r\n"))
    #expect(try desk.run("log", "--verify").ends(0).out == clean)
  }

  @Test func refusalsRotateNoApprovalAway() throws {
    let fill = "head -c \(4 << 20) /dev/zero | tr '\\0' '\\n' >>\(Home.log)"
    try desk.shell("for n in 1 2; do \(fill); keygate unlock; done")
    #expect(try events([]) == "renamed approved enrolled refused refused refused")
  }
}
