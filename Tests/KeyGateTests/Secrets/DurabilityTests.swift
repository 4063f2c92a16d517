import Glibc
import KeyGateOS
import KeyGateSimulator
import KeyGateTestSupport
import Testing

@Suite(.timeLimited, .needsDesk, .needs("age")) struct DurabilityTests {
  let desk: Desk
  let key: VirtualKey

  init() throws {
    desk = try Desk()
    key = try desk.enroll()
    try desk.makeVault(["A": "old"])
  }

  /// Kills `command` on entering each system call that changes a file, every time from the same start.
  private func killAtEveryStep(_ command: String, check: () throws -> Void) throws {
    try desk.shell("cp -a .local start").ends(0)
    var kills = 0
    for call in ["write", "ftruncate", "fchmod", "fsync", "fdatasync", "renameat"] {
      // It follows the threads, and leaves age alone.
      for count in 1... {
        let kill =
          "strace -f -b execve -o /dev/null -e trace=\(call) -e inject=\(call):signal=KILL:when=\(count)"
        let outcome = try desk.shell(
          "rm -r .local; cp -a start .local; printf new | \(kill) keygate \(command)")
        try check()
        if outcome.status == 0 { break }
        try #require(outcome.status == 128 + SIGKILL, "\(outcome)")
        kills += 1
      }
    }
    #expect(kills >= 10)
  }

  private func expectTheVaultOpens() throws {
    #expect(["old", "new"].contains(try desk.run("secret", "get", "A").ends(0).out))
    try desk.shell("age -d -i recovery.txt \(Home.vault)").ends(0, "secret A 3")
  }

  @Test(.needs("strace"), arguments: ["secret set A", "secret recover recovery.txt", "enroll"])
  func aKillAtAnyStepLeavesTheOldVaultOrTheNew(command: String) throws {
    if command == "enroll" { try desk.plug() }
    try killAtEveryStep(command, check: expectTheVaultOpens)
  }

  @Test(.needs("strace")) func aKillWhileRaisingThePolicyLocksNoKeyOut() throws {
    key.configuration.pin = "1234"
    try desk.answerPIN("1234")
    try killAtEveryStep("secret policy verify", check: expectTheVaultOpens)
  }

  /// The other machine is `other`. Each side has a value that the other lacks.
  @Test(.needs("strace"), arguments: [true, false]) func aKillDuringASyncLosesNoValue(
    isNewMachine: Bool
  ) throws {
    key.configuration.counter = .alwaysZero
    let other = "HOME=$PWD/.local/other keygate"
    let before = """
      rm \(Home.state); keygate sync .local/folder && \(other) sync .local/folder && printf b | \(other) secret set B &&
      \(other) sync .local/folder && \(isNewMachine ? "rm -r .local/share .local/state" : "printf c | keygate secret set C")
      """
    try desk.shell(before).ends(0)
    let expected = "A='old'\nB='b'\n" + (isNewMachine ? "" : "C='c'\n")
    try killAtEveryStep("sync .local/folder") {
      let after = """
        { \(other) sync .local/folder && keygate sync .local/folder && \(other) sync .local/folder; } >&2 &&
        keygate secret export && \(other) secret export && ! ls -A .local/folder | grep draft
        """
      let exports = try desk.shell(after).ends(0).out
      #expect(exports == expected + expected)
    }
  }

  @Test(.needs("strace")) func aKillWhileRemovingAKeyLeavesTheOtherAReader() throws {
    try desk.enroll("spare").unplug()
    try killAtEveryStep("remove spare", check: expectTheVaultOpens)
  }

  @Test(.needs("strace")) func aKillDuringInitLeavesNoVaultOrOneThatBothKeysOpen() throws {
    unlink(desk.home[Home.vault])
    try killAtEveryStep("secret init >recovery.txt") {
      guard desk.home.has(Home.vault) else { return }
      try desk.shell("keygate secret list && age -d -i recovery.txt \(Home.vault)").ends(0)
    }
  }

  @Test(.needs("unshare")) func aFullDiskKeepsTheOldVault() throws {
    try desk.home.script(
      "scene",
      """
      mkdir full && mount -t tmpfs -o size=256k none full && cp -rp .local/share/keygate full/ || exit 99
      export XDG_DATA_HOME=$PWD/full
      head -c 500000 /dev/zero | keygate secret set A
      echo "status $?"; keygate secret get A; ls -A full/keygate
      """)
    #expect(
      try desk.shell("unshare -Urm scene").ends(0, "No space left").out
        == "status 6\noldkeys.json\nsecrets.age\n")
  }

  @Test func writersSideBySideLoseNothing() throws {
    // Writers with different state folders share no prompt, so only the vault's lock parts them.
    key.configuration.counter = .alwaysZero
    unlink(desk.home[Home.state])
    let writers = try (1...8).map {
      try desk.launch([
        "sh", "-c",
        "printf \($0) | XDG_STATE_HOME=$PWD/state\($0 % 4) keygate secret set --wait K\($0)",
      ])
    }
    for writer in writers { try writer.wait().ends(0) }
    #expect(try desk.run("secret", "list").out.split(separator: "\n").count == 9)
  }
}
