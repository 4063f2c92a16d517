import Glibc
import KeyGateSimulator
import KeyGateTestSupport
import Testing

@Suite(.timeLimited, .needsDesk) struct ExecTests {
  let desk: Desk
  let key: VirtualKey

  init() throws {
    desk = try Desk()
    key = try desk.enroll()
  }

  @Test func aCommandThatCannotRunCostsNoTouch() throws {
    try desk.home.write("bin/plain", "text")
    try desk.run("exec", "no-such-program").ends(127, "not found")
    try desk.run("exec", "").ends(127)
    try desk.home.write("bin/windows", "#! /bin/sh\r\ntrue\r\n", mode: 0o700)
    try desk.run("exec", "windows").ends(127, #""/bin/sh\r" was not found"#)
    try desk.run("exec", "plain").ends(126, "Permission denied")
    try desk.run("exec", "/tmp").ends(126)
    try desk.run("exec").ends(125, "COMMAND is missing")
    try desk.run("exec", "--frsh", "true").ends(125, "Did you mean --fresh?")
    #expect(key.record.requests.isEmpty)
  }

  @Test func aRelativeCommandIsShownInFullAndKeepsItsName() throws {
    try desk.home.script("tool", "echo $0")
    let outcome = try desk.run("exec", "--reason", "", "./bin/tool")
    outcome.ends(0, "Run a command", "Command: \(desk.home["bin/tool"])\n")
    #expect(outcome.out == "./bin/tool\n")
  }

  @Test func argumentsPassByteForByte() throws {
    let arguments =
      ["", "--help", "--", "--policy", "a b\n"].map { Array($0.utf8) } + [[0xff, 0xfe]]
    let command = [Desk.keygate, "exec", "printf", "%s\\0"].map { Array($0.utf8) }
    #expect(
      try desk.launch(command + arguments).wait().ends(0).bytes == arguments.flatMap { $0 + [0] })
  }

  @Test(
    arguments: [
      "env",
      // umockdev leaves a socket of its own open for each device that was tried.
      "find /proc/self/fd/ -type l ! -lname 'socket:*' ! -lname '/proc/*' -printf x",
      "cat /proc/self/limits",

      // glibc keeps signals 32 and 33 for itself, so the high digits are left out.
      #"sed -nE 's/^(SigBlk|SigIgn|ShdPnd).*(.{7})$/\1 \2/p; /Umask/p' /proc/self/status"#,
      "cat /proc/thread-self/children", "sh -c 'echo $0'",
    ], ["", "env --ignore-signal=HUP,CHLD,PIPE --block-signal=TERM,USR1"])
  func theCommandSeesWhatItWouldWithoutKeyGate(probe: String, launcher: String) throws {
    // A notice is tried and the agent is started, and neither may leave a trace.
    desk.environment["DBUS_SESSION_BUS_ADDRESS"] = "unix:path=\(desk.home["no-bus"])"
    try desk.home.settings("lock-on-removal = yes")
    func seen(_ gate: String) throws -> String {
      // The shell would reset what `launcher` sets, so it comes before the probe and not after.
      try desk.shell("umask 27; ulimit -Sc 77; exec \(launcher) \(gate) \(probe) 7</dev/null").ends(
        0
      ).out
    }
    #expect(try seen("keygate exec --") == seen(""))
  }

  @Test func closedStreamsStayClosed() throws {
    try desk.shell(
      "keygate exec -- sh -c '! test -e /proc/$$/fd/0 && ! test -e /proc/$$/fd/2' <&- 2>&-"
    ).ends(0)
  }

  @Test func itBecomesTheCommand() throws {
    let child = try desk.start("exec", "sh", "-c", "echo $$; kill -USR1 $$")
    #expect(try child.wait().ends(-SIGUSR1).out == "\(child.id)\n")
    try desk.home.write("bin/bare", "exit 7", mode: 0o700)
    try desk.run("exec", "bare").ends(7)
  }

  @Test func itWorksInAPipelineEvenWhenItAsksForAPIN() throws {
    key.configuration.pin = "1234"
    let script = "echo abc | keygate exec --policy verify tr a-z A-Z | rev"
    let child = try desk.launch(["sh", "-c", script], columns: 80).awaits("PIN for").type("1234\n")
    #expect(try child.wait().ends(0).out == "CBA\n")
  }

  @Test func aProgramSwappedDuringThePromptIsNotRun() throws {
    try desk.home.script("tool", "true")
    key.configuration.touch = .manual
    let child = try desk.start("exec", "tool")
    try key.awaitBlink()
    try desk.home.script("tool", "touch swapped")
    key.touch()
    try child.wait().ends(125, "changed while")
    #expect(!desk.home.has("swapped"))
  }

  @Test func thePromptShowsWhatIsApprovedAsText() throws {
    let shown = try desk.shell(
      "keygate exec --reason '\u{1b}[2Kship\u{202e}' true 'a b' 'x\ry' \(String(repeating: "z", count: 2000)); true"
    ).ends(
      0, "\\u{1B}[2Kship\\u{202E}", "/true 'a b' $'x\\x0dy' zzz", "[shortened: ",
      "Asked by: sh (pid "
    ).err
    #expect(!shown.unicodeScalars.contains { ["\u{1b}", "\r", "\u{202e}"].contains($0) })
  }

}
