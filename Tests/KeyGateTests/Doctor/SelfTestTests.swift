import Glibc
import KeyGateOS
import KeyGateSimulator
import KeyGateTestSupport
import Testing

@Suite(.timeLimited, .needsDesk, .needs("age")) struct SelfTestTests {
  let desk: Desk

  init() throws { desk = try Desk() }

  private var throwAwayHomes: [String] {
    namesInFolder("/tmp").filter { $0.hasPrefix("keygate-self-test.") }
  }

  /// Touches the key whenever the test asks for that, as far as the question after the cancel.
  private func start(on key: VirtualKey) throws -> Child {
    key.configuration.touch = .manual
    let test = try desk.onTerminal("doctor", "--self-test", columns: 200)
    for count in 1...3 {
      try eventually("touch \(count): \(test.screen)") {
        if key.isBlinking, key.touchCount < count { key.touch() }
        return key.touchCount == count
      }
    }
    try test.awaits("do NOT touch").awaits("stopped blinking?")
    try key.awaitCancel()
    key.configuration.touch = .now
    return test
  }

  private func passEveryStep() throws -> Outcome {
    let test = try start(on: desk.plug { $0.pin = "1234" })
    return try test.type("y\n").awaits("costs one of its tries").type("\n").awaits("PIN for").type(
      "1234\n"
    ).wait()
      .ends(0, "| KeyGate Virtual Key |", "| yes | yes | yes | yes | yes |")
  }

  @Test func itPrintsARowThatFitsTheTableAndLeavesNothingBehind() throws {
    let before = throwAwayHomes
    let row = try passEveryStep().out
    let header = try #require(
      repositoryFile("docs/keys.md").split(separator: "\n").first { $0.contains("| hmac-secret |") }
    )
    #expect(row.count { $0 == "|" } == header.count { $0 == "|" })
    #expect(throwAwayHomes == before && !desk.home.has(".local"))
  }

  @Test(.needsConda) func theNewestLibfido2AndAgePassItToo() throws {
    desk.useConda("age", "age-keygen")
    try desk.shell(
      "mkdir lib; ln -s \(Desk.condaPrograms)/../lib/libfido2.so.1 \(Desk.condaPrograms)/../lib/libcbor.so.* lib/"
    ).ends(0)
    desk.environment["LD_LIBRARY_PATH"] = desk.home["lib"]
    try passEveryStep().ends(0, "libfido2.so.1.17")
    try desk.answerPIN("1234")
    try desk.shell(
      """
      set -e; keygate enroll; keygate secret init >recovery; printf kept | keygate secret set A
      keygate sync folder; keygate exec --secret A printenv A; keygate log --verify; readlink $(command -v age)
      """
    ).ends(0, "kept", "conda/bin/age")
  }

  @Test func whatAKeyCannotDoIsNotTriedAndAFaultFailsTheRun() throws {
    let test = try start(on: desk.plug { $0.kind = .u2f })
    try test.type("n\n").wait().ends(
      1,
      "| yes | yes | **no: it kept blinking** | not tried: the key has none set | not tried: the key lacks it |"
    )
  }

  @Test func itNeedsATerminalAndExactlyOneKey() throws {
    try desk.run("doctor", "--self-test").ends(2, "needs a terminal")
    try desk.onTerminal("doctor", "--self-test").wait().ends(4, "No security key")
    for _ in 0..<2 { try desk.plug() }
    try desk.onTerminal("doctor", "--self-test").wait().ends(1, "2 keys are attached")
  }
}
