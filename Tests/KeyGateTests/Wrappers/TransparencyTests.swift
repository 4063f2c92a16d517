import KeyGateSimulator
import KeyGateTestSupport
import Testing

/// A wrapper changes nothing about a call but whether it needs a touch.
@Suite(.timeLimited, .needsDesk) struct TransparencyTests {
  let desk: Desk
  let key: VirtualKey
  let folder = ".local/share/keygate/bin"

  init() throws {
    desk = try Desk()
    key = try desk.enroll { $0.pin = "1234" }
    try desk.home.script("tool", #"echo "real $* $T""#)
  }

  private func putOnPath(_ folders: String...) {
    desk.environment["PATH"] = (folders.map { desk.home[$0] } + [desk.environment["PATH"]!]).joined(
      separator: ":")
  }

  @Test(arguments: ["--when=never", "--fresh"], ["environ", "cmdline", "limits"])
  func theProgramGetsWhatItWouldWithNoWrapper(rule: String, file: String) throws {
    putOnPath(folder)
    let call = """
      exec env -u PWD --ignore-signal=HUP TF_VAR_db-name=1 IFS=x 'BASH_FUNC_f%%=() { :; }' \
        "$(printf 'odd\\377=\\376')" OPTIND=7 cat /proc/self/\(file)
      """
    let bare = try desk.shell(call).ends(0).bytes
    try desk.run("wrap", "cat", rule).ends(0)
    #expect(try desk.shell(call).ends(0).bytes == bare)
    #expect(key.touchCount == (rule == "--fresh" ? 1 : 0))
  }

  @Test(.needs("cc")) func programsThatFindTheirFilesByTheirNameStillDo() throws {
    try desk.shell("mkdir -p sdk/bin sdk/lib; cp /bin/cat sdk/bin/kit; echo 'int x;' >a.c").ends(0)
    putOnPath(folder, "sdk/bin")
    for name in ["cc", "kit"] { try desk.run("wrap", name, "--when", "never").ends(0) }
    try desk.shell("cc -c a.c").ends(0)
    #expect(try desk.shell("kit /proc/self/cmdline").out.hasPrefix(desk.home["sdk/bin/kit"]))
  }

  @Test(.needs("age")) func aSecretGoesIntoAVariableOfAnyName() throws {
    try desk.makeVault(["A": "value"])
    try desk.run("wrap", "printenv", "--secret", "TF_VAR_db-name=A", "--secret", "1 é.=A").ends(0)
    #expect(try desk.shell("\(folder)/printenv TF_VAR_db-name '1 é.'").out == "value\nvalue\n")
  }

  /// As pyenv does for the version `system`: the first program of its name outside its own folder.
  private func writeShim(launching launcher: String) throws {
    let script = """
      #!/bin/sh
      real=$(PATH=$(echo "$PATH" | sed "s|$HOME/shims:||") command -v tool)
      \(launcher) "$real" "$@"
      """
    try desk.home.write("shims/tool", script, mode: 0o700)
  }

  @Test(arguments: [true, false], ["exec", ""])
  func aShimAndAWrapperReachTheRealProgramForOneTouch(shimFirst: Bool, launcher: String) throws {
    try writeShim(launching: launcher)
    try desk.run("wrap", "tool", "--when", "push").ends(0)
    if shimFirst { putOnPath("shims", folder) } else { putOnPath(folder, "shims") }
    #expect(try desk.shell("tool status").ends(0).out == "real status \n" && key.touchCount == 0)
    #expect(try desk.shell("tool push; tool push").ends(0).out == "real push \nreal push \n")
    #expect(try desk.run("exec", "tool", "push").ends(0).out == "real push \n")
    #expect(key.touchCount == 3)
  }

  @Test(.needs("age")) func aShimIsPassedAlsoWhenKeyGateStaysAsTheParent() throws {
    try desk.makeVault(["A": "hidden"])
    try writeShim(launching: "exec")
    try desk.shell("mv shims manager; sed -i s/shims/manager/ manager/tool").ends(0)
    try desk.run("wrap", "tool", "--secret", "A", "--mask").ends(0)
    putOnPath(folder, "manager")
    key.clearRecord()
    #expect(
      try desk.shell("tool hidden").ends(0).out == "real <concealed> \n" && key.touchCount == 1)
  }

  @Test func aShimInAnyFolderIsPassedIfItBecomesTheWrapper() throws {
    try writeShim(launching: "exec")
    try desk.shell("mv shims manager; sed -i s/shims/manager/ manager/tool").ends(0)
    try desk.run("wrap", "tool").ends(0)
    putOnPath(folder, "manager")
    #expect(try desk.shell("tool x").ends(0).out == "real x \n" && key.touchCount == 1)
  }

  @Test func aScriptThatStartsCopiesOfItselfGetsThemAndNotTheNextOnPath() throws {
    try desk.home.write(
      "first/tool", "#!/bin/sh\nprintf x; [ \"$N\" = xxxxx ] || N=x$N tool; true", mode: 0o700)
    try desk.run("wrap", "tool").ends(0)
    putOnPath(folder, "first")
    #expect(try desk.shell("tool").ends(0).out == "xxxxxx" && key.touchCount == 6)
  }

  @Test func aShimWithNoProgramBehindItEndsInAnError() throws {
    try writeShim(launching: "exec")
    try desk.run("wrap", "tool", "--when", "push").ends(0)
    putOnPath(folder, "shims")
    try desk.shell("rm bin/tool; tool status").ends(127, "a shim that leads back")
  }

  @Test(arguments: ["push", "push again"]) func aProgramThatCallsItselfIsGatedAgain(inner: String)
    throws
  {
    try desk.home.script("tool", #"[ -n "$INNER" ] || INNER=1 exec tool \#(inner)"#)
    try desk.run("wrap", "tool", "--when", "push").ends(0)
    putOnPath(folder)
    try desk.shell("tool push").ends(0)
    #expect(key.touchCount == 2)
  }

  @Test func noCallFailsWhileTheWrapperIsRewritten() throws {
    try desk.run("wrap", "true", "--when", "never").ends(0)
    let script = """
      { while [ ! -e stop ]; do keygate wrap true --when never 2>/dev/null; done; } >/dev/null &
      for n in $(seq 1500); do \(folder)/true || echo failed; done; : >stop; wait
      """
    #expect(try desk.shell(script).ends(0).out == "")
  }

  @Test(.needs("age")) func execOfAWrappedProgramAsksOnceForAllThatBothWant() throws {
    try desk.makeVault(["T": "token"], "--policy", "touch")
    try desk.run("wrap", "tool", "--when", "push", "--secret", "T").ends(0)
    try desk.run("wrap", "ls", "--policy", "verify").ends(0)
    putOnPath(folder)
    key.clearRecord()
    #expect(
      try desk.run("exec", "tool", "push").ends(0, "/bin/tool push").out == "real push token\n")
    #expect(try desk.run("exec", "tool", "pull").ends(0).out == "real pull \n")
    try desk.run("exec", "--policy", "touch", "ls").ends(0)
    #expect(key.touchCount == 3 && key.pinCount == 1)
  }

  @Test func withKeyGateGoneAGatedCallIsRefusedAndAnyOtherRuns() throws {
    try desk.shell(
      """
      mkdir moved && cp \(Desk.keygate) \(Desk.keygate)-wrapper moved/ &&
        moved/keygate wrap tool --when push && rm -r moved bin/keygate
      """
    ).ends(0)
    putOnPath(folder)
    try desk.shell("tool status").ends(0, "real status")
    #expect(try desk.shell("tool push").ends(125, "keygate cannot be run").out == "")
  }

  @Test(.needs("age")) func aVersionOneWrapperWorksAndDoctorOffersToRenewIt() throws {
    try desk.makeVault(["TOKEN": "hello"])
    let old = try repositoryFile("Tests/KeyGateTests/Fixtures/format-1/wrapper")
    try desk.home.write("\(folder)/printenv", old, mode: 0o700)
    try desk.home.write("\(folder)/.keygate-wrappers", "")
    putOnPath(folder)
    key.clearRecord()
    #expect(try desk.run("exec", "printenv", "TOKEN").out == "hello\n" && key.touchCount == 1)
    let list = try desk.run("wrap", "--list").out
    try desk.run("doctor").ends(0, "keygate wrap --renew")
    try desk.run("wrap", "--renew").ends(0, "1 wrapper")
    #expect(
      try !desk.run("doctor").out.contains("--renew") && desk.run("wrap", "--list").out == list)
    #expect(try desk.shell("printenv TOKEN").out == "hello\n")
  }

  /// The fixture is what follows the launcher, whose own bytes depend on the machine.
  @Test(.needs("age")) func aVersionTwoWrapperWorksAndALaterOneIsLeftAlone() throws {
    try desk.makeVault(["TOKEN": "hello"])
    let rules = "\(repository)/Tests/KeyGateTests/Fixtures/format-2/wrapper-rules"
    try desk.home.write("\(folder)/printenv", "", mode: 0o700)
    try desk.shell("cat \(Desk.keygate)-wrapper \(rules) >\(folder)/printenv").ends(0)
    #expect(try desk.shell("\(folder)/printenv TOKEN").ends(0).out == "hello\n")
    try desk.run("wrap", "--list").ends(0, "on TOKEN or the pattern '-0 HO*', with --secret TOKEN")
    try desk.shell("sed -i 's/wrapper 2 0/wrapper 3 0/' \(folder)/printenv").ends(0)
    try desk.run("wrap", "printenv").ends(6, "newer KeyGate")
  }
}
