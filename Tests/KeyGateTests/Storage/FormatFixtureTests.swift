import FoundationEssentials
import KeyGateOS
import KeyGateSimulator
import KeyGateTestSupport
import Testing

@testable import KeyGateEngine

/// Files that each format version wrote, with a virtual key of that seed. They never change.
@Suite(.timeLimited, .needsDesk, .needs("age")) struct FormatFixtureTests {
  let desk: Desk

  init() throws {
    desk = try Desk()
    let places = [
      "keys.json": Home.keys, "secrets.age": Home.vault, "state.json": Home.state,
      "log.jsonl": Home.log,
      "recovery.txt": "recovery.txt", "grace.json": "run/grace.json",
      "wrapper": ".local/share/keygate/bin/printenv",
    ]
    for (name, place) in places {
      let sample = URL(filePath: "\(repository)/Tests/KeyGateTests/Fixtures/format-1/\(name)")
      try desk.home.write(place, Array(Data(contentsOf: sample)), mode: 0o700)
    }
  }

  @Test func formatOneOpensWhole() throws {
    let engine = try desk.home.engine {
      Moment(boot: "later", uptime: 1, wall: 0)
    }
    #expect(try engine.attempts.status().lockout == .seconds(300))
    let file = PrivateFile(folder: PrivateFolder(path: desk.home["run"]), name: "grace.json")
    let ticket = try DocumentFile<GraceTicket>(file).load()
    #expect(ticket?.seconds == 300 && ticket?.strength == .touch)
    try engine.attempts.restore()

    try desk.run("log", "--verify").ends(0, "9 approvals verified, 0 not")
    try desk.plug {
      $0.seed = "format-1"
      $0.pin = "1234"
    }
    try desk.answerPIN("1234")
    try desk.run("unlock").ends(0, "\"main\"")
    #expect(try desk.run("secret", "get", "BINARY").ends(0).out == "two\nlines\0")
    #expect(try desk.shell(".local/share/keygate/bin/printenv TOKEN").ends(0).out == "hello\n")
    try desk.run("wrap", "--list").ends(0, "printenv: gated on TOKEN, with --secret TOKEN")
    try desk.run("secret", "recover", "recovery.txt").ends(0)
    try desk.run("log", "--verify").ends(0, "13 approvals verified, 0 not")
  }

  /// The sample is the log of format 1, continued in format 2.
  @Test func theLogOfFormatTwoVerifies() throws {
    try desk.home.write(Home.log, repositoryFile("Tests/KeyGateTests/Fixtures/format-2/log.jsonl"))
    try desk.run("log", "--verify").ends(
      0, "13 approvals verified, 0 not", #"Unlock for the reason "Just checking""#, "(SHA-256 ",
      "Import 260 secrets", #"Remove the secret "N1""#)
    try desk.shell("sed -i '/lockout/d' \(Home.log); keygate log --verify").ends(1, "was deleted")
  }
}
