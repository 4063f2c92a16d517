import Glibc
import KeyGateTestSupport
import Testing

@Suite(.timeLimited, .needsDesk, .needs("age")) struct EditTests {
  let at: VaultDesk

  init() throws {
    at = try VaultDesk(["dev/A": "first"])
    at.desk.environment["EDITOR"] = "edit"
  }

  /// The editor is `body`, and the file is `$1`.
  @discardableResult
  private func edit(
    _ name: String = "dev/A", with body: String, touches: Int = 1, status: Int32 = 0,
    sourceLocation: SourceLocation = #_sourceLocation
  ) throws -> Outcome {
    try at.home.script("edit", "printf %s \"${1%/*}\" >folder; " + body)
    return try at.run(
      "keygate secret edit \(name)", touches: touches, status: status,
      sourceLocation: sourceLocation)
  }

  private var isFolderGone: Bool { get throws { access(try at.home.read("folder"), F_OK) != 0 } }

  /// Runs the commands that an error gave for a kept edit.
  private func follow(_ outcome: Outcome) throws {
    let commands = outcome.err.matches(of: /`((?:keygate secret set|rm -r) [^`]*)`/).suffix(2)
    #expect(commands.count == 2)
    try at.desk.shell(commands.map(\.1).joined(separator: " && ")).ends(0)
    #expect(try isFolderGone)
  }

  @Test(.needs("vim.tiny")) func vimSavesItAndLeavesNoCopyOnTheDisk() throws {
    try at.home.write(".vimrc", "set nocompatible backup backupdir=~ directory=~ viminfo='10,<50\n")
    try at.run("ln -s $(command -v vim.tiny) bin/vi", touches: 0)
    at.desk.environment["EDITOR"] = "vi -u ~/.vimrc"
    let child = try at.desk.launch(
      ["sh", "-c", "keygate secret edit dev/A >/dev/tty 2>&1"], columns: 80)
    try child.awaits("first").type("yyA-second\u{1b}:wq\n").wait().ends(
      0, "Saved \"dev/A\" (12 bytes)")
    #expect(at.key.touchCount == 1)
    try at.run(
      "! grep -rl first . && [ -z \"$(find . -name '*secret~' -o -name '*.swp')\" ]", touches: 0)
    #expect(try at.value("dev/A") == "first-second")
  }

  @Test(.needs("nano")) func nanoSavesItAndLeavesNoCopyOnTheDisk() throws {
    try at.home.write(".nanorc", "set backup\nset backupdir \(at.home.path)\n")
    at.desk.environment["EDITOR"] = "nano --rcfile ~/.nanorc"
    let child = try at.desk.launch(
      ["sh", "-c", "keygate secret edit dev/A >/dev/tty 2>&1"], columns: 80)
    try child.awaits("first").type("new-\u{13}").awaits("Wrote").type("\u{18}").wait().ends(0)
    try at.run("! grep -rl first .", touches: 0)
    #expect(try at.value("dev/A") == "new-first")
  }

  @Test(.needs("nano"), arguments: [false, true]) func whatNanoRescuesAtAHangUpStays(
    isForWholeJob: Bool
  ) throws {
    at.desk.environment["EDITOR"] = "nano"
    let child = try at.desk.launch(
      ["sh", "-c", "exec keygate secret edit dev/A >/dev/tty"], columns: 80)
    try child.awaits("first").type("unsaved%").awaits("%")
    kill(isForWholeJob ? -child.id : child.id, SIGHUP)
    let outcome = try child.wait().ends(1, "secret.save")
    try at.home.write("folder", String(try #require(outcome.err.firstMatch(of: /rm -r ([^`]*)/)).1))
    try follow(outcome)
    #expect(try at.value("dev/A").hasPrefix("unsaved%first"))
  }

  @Test func anEditorThatSavesByRenamingWorksOnAPrivateFileInMemory() throws {
    let body =
      #"stat -f -c %T "$1"; stat -c %a "$1" "${1%/*}"; sed -i s/first/second/ "$1"; touch "$1~""#
    try edit(with: body).ends(0, "tmpfs\n600\n700\n", "Edit the secret \"dev/A\"")
    #expect(try at.value("dev/A") == "second" && isFolderGone)
    try at.desk.run("log", "--verify", "--secret", "dev/A").ends(0, "Edit the secret")
  }

  @Test(arguments: [
    ("one", "two\n", "two"), ("one\n", "two\n", "two\n"), ("a\nb", "a\nc\n", "a\nc"),
    ("one", "a\nb\n", "a\nb\n"), ("a\nb\n", "a\n", "a"), ("a\nb\n", "a\nc\n", "a\nc\n"),
  ])
  func aFinalNewlineIsAsItWas(old: String, saved: String, new: String) throws {
    try at.desk.succeed(["secret", "set", "B"], input: old)
    try at.home.write("saved", saved)
    try edit("B", with: #"cat saved >"$1""#)
    #expect(try at.value("B") == new)
  }

  @Test func nothingIsStoredUnlessThereIsAChange() throws {
    let vault = try at.home.bytes(Home.vault)
    try edit(with: #"echo >>"$1""#).ends(0, "is unchanged")
    try edit("dev/a", with: "true").ends(0, #"was not made. Did you mean "dev/A"?"#)
    try edit(with: #"echo >"$1""#, status: 1).ends(1, "keeps its value")
    try edit(with: #": >"$1""#, status: 1).ends(1, "keeps its value")
    try edit(with: "false", status: 1).ends(1, "nothing was stored")
    #expect(try at.home.bytes(Home.vault) == vault && isFolderGone)
    try at.run("EDITOR=missing keygate secret edit dev/A", touches: 0, status: 2)
    try edit("new", with: #"echo made >"$1""#).ends(0, "Stored \"new\" (4 bytes)")
  }

  @Test func aChangeMadeMeanwhileAndTheEditAreBothKept() throws {
    let body =
      #"printf theirs | keygate secret set dev/A; printf b | keygate secret set B; printf mine >"$1""#
    try edit(with: body, touches: 3).ends(0, "changed while you edited it", "secret undo dev/A")
    #expect(try at.value("dev/A") == "mine" && at.value("B") == "b")
    try at.run("keygate secret undo dev/A")
    #expect(try at.value("dev/A") == "theirs")
    try edit(with: #"keygate secret rename dev/A C; printf again >"$1""#, touches: 2).ends(
      0, "removed or renamed")
    #expect(try at.value("dev/A") == "again" && at.value("C") == "theirs")
  }

  @Test func anEditThatWasNotStoredStays() throws {
    try follow(edit(with: #"printf crashed >"$1"; exit 3"#, status: 1))
    #expect(try at.value("dev/A") == "crashed")
  }

  @Test func aKeyThatWasRemovedMeanwhileStoresNothing() throws {
    let spare = try at.desk.enroll("spare")
    spare.unplug()
    try at.home.script(
      "edit",
      #"printf %s "${1%/*}" >folder; printf late >"$1"; until [ -e go ]; do sleep 0.05; done"#)
    let child = try at.desk.start("secret", "edit", "dev/A")
    try eventually("the editor") { at.home.has("folder") }
    at.key.unplug()
    try at.desk.ports.plug(spare)
    try at.desk.succeed(["remove", "main", "--yes"])
    try at.home.write("go", "")
    let outcome = try child.wait().ends(4, "no longer opens the vault")
    #expect(try at.value("dev/A") == "first")
    try follow(outcome)
  }

  @Test(arguments: [SIGTERM, SIGHUP, SIGINT]) func aSignalEndsEvenAStubbornEditor(signal: Int32)
    throws
  {
    try at.home.script(
      "edit",
      #"trap '' TERM HUP INT; printf saved >"$1"; echo $$ >pid; printf %s "${1%/*}" >f; mv f folder; exec sleep 600"#
    )
    let child = try at.desk.start("secret", "edit", "dev/A")
    try eventually("the editor") { at.home.has("folder") }
    child.signal(signal)
    try follow(child.wait().ends(1, "was interrupted"))
    try at.run("! kill -0 $(cat pid)", touches: 0)
    #expect(try at.value("dev/A") == "saved")
  }

  @Test func anEditorThatHadToBeKilledLeavesTheTerminalAsItWas() throws {
    try at.home.script(
      "edit", "trap '' TERM; stty raw -echo; echo editing >/dev/tty; exec sleep 600")
    let child = try at.desk.onTerminal("secret", "edit", "dev/A").awaits("editing")
    child.signal(SIGTERM)
    try child.wait().ends(1, "was interrupted")
    #expect(child.echoes)
  }

  @Test func underALeaseOnlySavingTakesATouch() throws {
    try at.openEverydayLease(by: "dev/A")
    try edit(with: #"cat "$1""#, touches: 0).ends(0, "first")
    try edit(with: #"printf second >"$1""#).ends(0, "Store the secret")
    #expect(try at.run("keygate secret get dev/A", touches: 0).out == "second")
    at.key.configuration.touch = .decline
    try at.home.script("edit", #"printf %s "${1%/*}" >folder; printf third >"$1""#)
    let refused = try at.desk.run("secret", "edit", "dev/A").ends(1, "2 attempts left")
    at.key.configuration.touch = .after(.zero)
    try follow(refused)
    #expect(try at.value("dev/A") == "third")
  }
}
