import KeyGateOS
import KeyGateSimulator
import KeyGateTestSupport
import Testing

@Suite(.timeLimited, .needsDesk) struct LogTests {
  let desk: Desk
  let key: VirtualKey

  init() throws {
    desk = try Desk()
    key = try desk.enroll()
    try desk.succeed(["exec", "--reason", "ship it", "true", "harmless"])
  }

  @Test func itShowsEveryKindOfEventAndVerifiesWithNoKey() throws {
    try desk.run("rename", "main", "old").ends(0)
    let spare = try desk.enroll("new")
    try desk.run("remove", "old").ends(0)
    try desk.home.settings("attempts = 1")
    spare.configuration.touch = .decline
    try desk.run("unlock").ends(1)
    try desk.run("reset", "--yes").ends(0)
    for key in [key, spare] { key.unplug() }
    let entries = try #require(try desk.run("log", "--json", "--verify").ends(0).json.entries)
    #expect(
      Set(entries.map(\.event)) == [
        "approved", "enrolled", "renamed", "removed", "refused", "lockout", "reset",
      ])
    #expect(entries.allSatisfy { ($0.verdict == "verified") == ($0.event == "approved") })
    #expect(
      entries.contains { $0.command == "/usr/bin/true harmless" && $0.folder == desk.home.path })
  }

  @Test(arguments: [
    ("harmless", "harmful"), ("ship it", "ship"), ("\"folder\":\"/", "\"folder\":\"/x"),
    ("\"time\":1", "\"time\":2"),
    ("\"key\":\"main\"", "\"key\":\"spare\""), ("\"touch\"", "\"verify\""), ("approved", "refused"),
    ("\"requester\":\"", "\"requester\":\"x"), ("\"secrets\":[]", "\"secrets\":[\"A\"]"),
    ("\"keyID\":\"", "\"keyID\":\"x"),
    ("\"reason\":", "\"reason\""),
  ])
  func anEditedEntryIsNamed(old: String, new: String) throws {
    var lines = try desk.home.read(Home.log).split(
      separator: "\n", omittingEmptySubsequences: false)
    let index = try #require(lines.firstIndex { $0.contains("harmless") })
    lines[index] = lines[index].replacing(old, with: new)
    try desk.home.write(Home.log, lines.joined(separator: "\n"))
    try desk.run("log", "--verify").ends(
      1, "log.jsonl, line \(index + 1)", "1 approval verified, 1 not")
  }

  @Test func aCopiedApprovalIsNamed() throws {
    try desk.shell("grep harmless \(Home.log) >copy; cat copy >>\(Home.log); keygate log --verify")
      .ends(1, "is a copy")
  }

  @Test func aTornLastLineHarmsNothing() throws {
    try desk.home.write(Home.log, desk.home.bytes(Home.log).dropLast(40))
    try desk.run("unlock").ends(0)
    try desk.run("log", "--verify").ends(0, "1 line cut short", "2 approvals verified")
  }

  @Test func itRotatesAtFourMebibytesAndKeepsOneOlderFile() throws {
    try desk.home.write(
      Home.log, desk.home.bytes(Home.log) + [UInt8](repeating: 0x0a, count: 4 << 20))
    try desk.run("unlock").ends(0)
    #expect(try desk.home.bytes(Home.log).count < 2000 && desk.home.has(Home.log + ".1"))
    try desk.run("log", "--verify").ends(0, "3 approvals verified")
  }

  @Test(.needs("setpriv")) func appendingNeverReadsItAndAnApprovalThatCannotBeLoggedIsRefused()
    throws
  {
    try desk.shell("chmod 200 \(Home.log)")
    try desk.runUnprivileged("unlock").ends(0)
    try desk.shell("chmod 400 \(Home.log)")
    try desk.runUnprivileged("exec", "touch", "ran").ends(125, "cannot be written")
    #expect(!desk.home.has("ran"))
  }

  @Test func itsTextStaysText() throws {
    try desk.run("unlock", "--reason", "a\n2026 approved \u{1b}[2J\u{9b}\u{202e}").ends(0)
    let printed = try desk.run("log").out + desk.run("log", "--json").out
    #expect(
      !printed.unicodeScalars.contains { ["\u{1b}", "\u{9b}", "\u{202e}"].contains($0) }
        && !printed.contains("a\n2026"))
  }
}
