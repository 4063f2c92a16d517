import KeyGateSimulator
import KeyGateTestSupport
import Testing

@Suite(.timeLimited, .needsDesk, .needs("age")) struct RecoveryTests {
  let desk: Desk
  let key: VirtualKey

  init() throws {
    desk = try Desk()
    key = try desk.enroll()
    try desk.makeVault(["A": "value"])
  }

  private func opens(_ file: String) throws -> Bool {
    try desk.shell("age -d -i \(file) \(Home.vault)").status == 0
  }

  @Test(.needs("unshare"), arguments: ["new-recovery", "init"])
  func aFullDiskPrintsNoKey(command: String) throws {
    // For `init`, one page is left: room for the vault, and none for keys.json.
    let room = command == "init" ? "rm full/keygate/secrets.age" : ""
    try desk.home.script(
      "scene",
      """
      mkdir full && mount -t tmpfs -o size=256k none full && cp -rp .local/share/keygate full/ || exit 99
      cat /dev/zero >full/filler
      \(room)
      XDG_DATA_HOME=$PWD/full keygate secret \(command)
      """)
    #expect(try desk.shell("unshare -Urm scene").ends(6, "No space left").out == "")
  }

  @Test(.needs("strace"), arguments: ["signal=KILL", "error=EIO"])
  func whereverItStopsThePrintedKeyOrTheOldOneOpensTheVault(fault: String) throws {
    try desk.shell("cp -a .local start").ends(0)
    var printedBeforeFailing = 0
    for call in ["fsync", "renameat"] {
      for count in 1... {
        let strace =
          "strace -f -b execve -o /dev/null -e trace=\(call) -e inject=\(call):\(fault):when=\(count)"
        let outcome = try desk.shell(
          "rm -r .local; cp -a start .local; \(strace) keygate secret new-recovery | cat >new.txt; test -s new.txt"
        )
        #expect(try opens(outcome.status == 0 ? "new.txt" : "recovery.txt"), "\(call) \(count)")
        if outcome.err.contains("Replaced the recovery key") { break }
        if outcome.status == 0 { printedBeforeFailing += 1 }
      }
    }
    #expect(try printedBeforeFailing > 0 && !opens("recovery.txt"))
  }

  @Test func aPipeThatIsNeverReadRetiresNoKey() throws {
    try desk.shell("keygate secret new-recovery | bash -c 'until read -t 0; do sleep 0.01; done'")
      .ends(0, "could not be written")
    try desk.shell("keygate secret new-recovery >/dev/null").ends(1, "old one was kept")
    let late = "{ until [ -e ended ]; do sleep 0.01; done; cat >late.txt; }"
    try desk.shell("{ keygate secret new-recovery --timeout 1; : >ended; } | \(late)").ends(
      0, "so does the old")
    #expect(try opens("recovery.txt") && opens("late.txt"))
  }

  /// Leaves `keys.json` as on a machine that never knew the spare. Returns the file that does.
  private func forgetASpare() throws -> [UInt8] {
    let without = try desk.home.bytes(Home.keys)
    try desk.enroll("spare").unplug()
    defer { try? desk.home.write(Home.keys, without) }
    return try desk.home.bytes(Home.keys)
  }

  @Test func onATerminalRecoverAsksBeforeItDropsAnotherMachinesKey() throws {
    let otherMachine = try forgetASpare()
    let before = try desk.home.bytes(Home.vault)
    let ask = {
      try desk.onTerminal("secret", "recover", "recovery.txt").awaits("the key with id").awaits(
        "Type")
    }
    try ask().type("no\n").wait().ends(1, "--keep")
    #expect(try desk.home.bytes(Home.vault) == before)
    try ask().type("yes\n").wait().ends(0, "Dropped 1 key not enrolled here: the key with id")
    try desk.home.write(Home.keys, otherMachine)
    try desk.run("doctor").ends(1, "2 enrolled keys joined the vault, but it opens for at most 1")
  }

  @Test func recoverCanKeepAnotherMachinesKey() throws {
    _ = try forgetASpare()
    #expect(
      try !desk.onTerminal("secret", "recover", "--keep", "recovery.txt").wait().ends(0).err
        .contains("Dropped"))
    #expect(try desk.shell("age -d -i recovery.txt \(Home.vault) | grep -c ^reader").out == "2\n")
  }

  @Test func recoverNamesAKeyThatWasEnrolledHere() throws {
    try desk.shell("keygate reset --yes && keygate enroll && keygate secret recover recovery.txt")
      .ends(0, #"Dropped 1 key not enrolled here: "main""#)
  }
}
