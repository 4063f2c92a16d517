import Glibc
import KeyGateOS
import KeyGateSimulator
import KeyGateTestSupport
import Testing

/// With `--secret-file` or `--mask`, keygate stays as the command's parent.
@Suite(.timeLimited, .needsDesk, .needs("age")) struct SupervisedCommandTests {
  let desk: Desk
  let key: VirtualKey

  init() throws {
    desk = try Desk()
    key = try desk.enroll()
    try desk.makeVault(["A": "s3cret-value\n"])
  }

  private func start(_ script: String, columns: UInt16? = nil) throws -> Child {
    try desk.launch(
      [
        Desk.keygate, "exec", "--secret", "A", "--secret-file", "F=A", "--mask", "sh", "-c", script,
      ], columns: columns)
  }

  @Test(.needs("python3", "ssh-keygen", "setpriv"))
  func aFileIsInNoFileSystemAndChildrenThatCloseDescriptorsReadIt() throws {
    try desk.shell(
      "ssh-keygen -q -t ed25519 -N '' -f id && keygate secret set KEY <id && printf 'a\\0b' | keygate secret set BINARY"
    ).ends(0)
    try desk.home.script(
      "reader",
      #"""
      /usr/bin/python3 -c 'import subprocess; subprocess.run("cat $B", shell=True)'
      ssh-keygen -y -f "$K" | cmp - id.pub && readlink "$B"
      """#)
    let drop = geteuid() == 0 ? "setpriv --bounding-set=-all --inh-caps=-all" : ""
    let outcome = try desk.shell(
      "\(drop) keygate exec --secret-file B=BINARY --secret-file K=KEY reader", touches: 1, of: key)
    #expect(outcome.out == "a\0b/memfd:keygate-secret (deleted)\n")
  }

  @Test(arguments: [true, false]) func aFileAndItsCommandAreGoneAfterSIGKILL(killsCommand: Bool)
    throws
  {
    let child = try start(
      #"sleep 60 >/dev/null 2>&1 & echo "$$ $! $F" >note; echo ready$? >&2; wait"#
    ).awaits("ready0")
    let note = try desk.home.read("note").trimmed.split(separator: " ").map(String.init)
    defer { kill(pid_t(note[1])!, SIGKILL) }
    #expect(contentsOfSmallFile(note[2]) == Array("s3cret-value\n".utf8))
    kill(killsCommand ? pid_t(note[0])! : child.id, SIGKILL)
    try child.wait().ends(-SIGKILL)
    #expect(contentsOfSmallFile(note[2]) == nil)
    try eventually("the command's end") {
      contentsOfSmallFile("/proc/\(note[0])/cmdline")?.isEmpty != false
    }
    #expect(try !desk.shell("ls -l /proc/\(note[1])/fd").out.contains("memfd"))
  }

  @Test func aFileOfEnvLastsAsLongAsItsTerminal() throws {
    let shell = try Shell(at: desk, with: key)
    try shell.touches(#"eval "$(keygate env --secret-file F=A)"; echo "$F" >note"#)
    #expect(try shell.touches(#"cat "$F""#, printing: "s3cret-value") == 0)
    try shell.child.type("exit\n").wait()
    let path = try desk.home.read("note").trimmed
    try eventually("the file's end") { contentsOfSmallFile(path) == nil }
  }

  @Test func withNoTerminalAFileOfEnvOutlastsASubshell() throws {
    let script =
      #"eval "$(keygate env --secret-file F=A 2>/dev/null; true)"; sleep 0.2; echo "$F" >note; cat "$F""#
    #expect(try desk.shell(script).ends(0).out == "s3cret-value\n")
    let path = try desk.home.read("note").trimmed
    try eventually("the file's end") { contentsOfSmallFile(path) == nil }
  }

  @Test func valuesAreHiddenAcrossWritesAndStreamsKeepTheirOrder() throws {
    let outcome = try start(
      #"printf 'a s3cr'; sleep 0.1; printf 'et-value b s3'; cat "$F" >&2; exit 7"#
    ).wait().ends(7)
    #expect(outcome.out == "a <concealed> b s3" && outcome.err.hasSuffix("<concealed>\n"))
    try desk.shell(
      "keygate exec --secret A --mask sh -c 'for n in 1 2 3; do echo o$n; echo e$n >&2; done' >both 2>&1"
    ).ends(0)
    #expect(try desk.home.read("both").hasSuffix("o1\ne1\no2\ne2\no3\ne3\n"))
    let big = "keygate exec --secret A --mask sh -c 'yes \"x$A\" | head -n 600000' | sort -u"
    #expect(try desk.shell(big).out == "\nx<concealed>\n")
  }

  @Test func aTerminalIsLeftAlone() throws {
    let shell = try Shell(at: desk, with: key)
    try shell.touches(
      "keygate exec --secret A --mask sh -c '[ -t 1 ] && echo $A; echo $A >&2' 2>errors",
      printing: "s3cret-value")
    #expect(try desk.home.read("errors") == "<concealed>\n")
  }

  @Test(arguments: [SIGTERM, SIGINT, SIGHUP, SIGQUIT, SIGUSR1, SIGABRT, SIGXCPU, 40])
  func aSignalIsTheCommandsToActOn(
    signal: Int32
  ) throws {
    let trapping = try start(
      "trap 'echo caught; exit 3' \(signal); echo ready$? >&2; while :; do sleep 0.05; done"
    ).awaits("ready0")
    trapping.signal(signal)
    #expect(try trapping.wait().ends(3).out == "caught\n")
    let plain = try start("echo ready$? >&2; exec sleep 60").awaits("ready0")
    plain.signal(signal)
    try plain.wait().ends(-signal)
  }

  @Test(.needs("python3", "bash")) func ctrlCComesOnceAndCtrlZStopsTheJob() throws {
    try desk.home.write(
      "count.py",
      """
      import os, select, signal, sys
      count = []
      signal.signal(signal.SIGINT, lambda *_: (count.append(1), os.write(2, b'got')))
      print('ready0', file=sys.stderr)
      # Python puts off a handler whose signal comes just before a read, until that read returns.
      while not select.select([0], [], [], 0.05)[0]: pass
      print('interrupts:', input() and len(count), file=sys.stderr)
      """)
    let shell = try desk.launch(["sh", "-c", "exec bash --norc -i >/dev/tty 2>&1"], columns: 200)
    try shell.type("keygate exec --secret-file F=A /usr/bin/python3 count.py\n").awaits("ready0")
    try shell.type("\u{3}").awaits("got").type("\u{1a}").awaits("Stopped").type("fg\n")
    try shell.awaits("fg").awaits("count.py").type("x\n").awaits("interrupts: 1")
  }

  @Test func aReaderThatLeavesGivesTheCommandSIGPIPE() throws {
    #expect(
      try desk.shell(
        "{ keygate exec --secret A --mask yes; echo $? >status; } | head -n 1; cat status"
      ).out == "y\n141\n")
  }

  @Test func aChildThatIsLeftRunningDelaysNothingAndIsStillMasked() throws {
    let script =
      "keygate exec --secret A --mask sh -c '(until [ -e go ]; do sleep 0.05; done; echo $A) & echo first' >out; cat out; : >go"
    #expect(try desk.shell(script).ends(0).out == "first\n")
    try eventually("the child's output") { try desk.home.read("out") == "first\n<concealed>\n" }
  }

  @Test func aProgramThatCannotStartIsReportedAsWithoutAParent() throws {
    try desk.home.write("bin/broken", "#!/etc/passwd\n", mode: 0o700)
    try desk.run("exec", "--secret", "A", "--mask", "broken").ends(126, "cannot be run")
  }
}
