import Glibc
import KeyGateTestSupport
import Testing

/// The real pass, gpg and age.
@Suite(.timeLimited, .needsDesk, .needs("age", "pass", "gpg", "ssh-keygen"))
final class PassImportTests {
  let at: VaultDesk
  private static let importing = "keygate secret import .password-store --from pass"

  init() throws {
    at = try VaultDesk()
    try plain("gpg --batch --passphrase '' --quick-gen-key test future-default && pass init test")
  }

  deinit { _ = try? at.desk.shell("gpgconf --kill all") }

  private func plain(_ script: String) throws {
    try at.run("unset LD_PRELOAD; set -e; " + script, touches: 0)
  }

  @Test func everyLineNameAndLinkedFolderComesOverForOneTouch() throws {
    try plain(
      #"""
      ssh-keygen -q -t ed25519 -N '' -f id; pass insert -m ssh/id <id
      printf 'p w#1\nuser: me\n\n' | pass insert -m 'web/me+x@example.org'
      echo crème | pass insert -e "Café de l'été/host:8080 (new)"
      printf '\377\000\n' | pass insert -m binary
      echo inner | pass insert -e team/token; echo outer | pass insert -e team
      mv .password-store/team shared; ln -s ../shared .password-store/team; ln -s ../.password-store shared/up
      mkdir .password-store/.git; cp shared/token.gpg .password-store/.git/
      """#)
    try at.run(recipe(in: "moving-in", containing: "--from pass", language: "console").typedLines)
      .ends(0, "Import 6 secrets from", "Read 6 of 6 entries.", "Imported 6 secrets.")
    #expect(
      try at.names == [
        "Café de l'été/host:8080 (new)", "binary", "ssh/id", "team", "team/token",
        "web/me+x@example.org",
      ])
    #expect(try at.value("ssh/id") == at.home.read("id"))
    #expect(try at.value("web/me+x@example.org") == "p w#1\nuser: me\n\n")
    #expect(try at.value("Café de l'été/host:8080 (new)") == "crème")
    #expect(try at.value("team/token") == "inner" && at.value("team") == "outer")
    #expect(try at.desk.run("secret", "get", "binary").bytes == [255, 0, 10])
    try at.run("keygate exec --secret-file K=ssh/id -- sh -c 'ssh-keygen -y -f $K'")
  }

  @Test func anEntryThatCannotBeReadIsNamedAndStopsNoOther() throws {
    try plain(
      """
      echo one | pass insert -e a; echo two | pass insert -e z; echo x | pass insert -e 'star*'
      head -c 1100000 /dev/zero | pass insert -m large
      echo junk >.password-store/damaged.gpg; ln -s /nowhere .password-store/unmounted
      mkfifo .password-store/pipe.gpg; cp .password-store/a.gpg ".password-store/$(printf 'esc\\033[2J').gpg"
      """)
    let outcome = try at.run(Self.importing + " --prefix old", status: 1).ends(
      1, #""damaged": it did not decrypt"#, #""large": it is over the limit"#,
      #""unmounted": it cannot be opened"#, #""pipe.gpg""#, #""star*": it needs another name"#,
      "Imported 2 secrets", "6 entries named above stayed behind, so keep the store")
    #expect(!outcome.err.contains("\u{1b}"))
    #expect(try at.names == ["old/a", "old/z"])
  }

  @Test func aStoreOfWhichNothingOpensCostsNoTouch() throws {
    try at.run(Self.importing, touches: 0, status: 1).ends(1, "holds no .gpg or .age file")
    try at.home.write(".password-store/a.gpg", "junk")
    try at.run(Self.importing, touches: 0, status: 1).ends(1, "No entry of")
    try at.run("keygate secret import .password-store", touches: 0, status: 1).ends(
      1, "add --from pass")
    try at.run("keygate secret import x --from lastpass", touches: 0, status: 2)
  }

  @Test(.needs("pinentry-tty")) func aPassphraseIsAskedOnTheTerminalOnce() throws {
    try plain(
      """
      echo "pinentry-program $(command -v pinentry-tty)" >.gnupg/gpg-agent.conf; echo s2k-count 65536 >>.gnupg/gpg-agent.conf
      gpgconf --kill all; gpg --batch --passphrase sesame --quick-gen-key locked future-default; pass init locked
      echo one | pass insert -e a; echo two | pass insert -e b; gpgconf --kill all
      """)
    let child = try at.desk.launch(["sh", "-c", Self.importing], columns: 80)
    try child.awaits("Read 0 of 2 entries").awaits("Passphrase:")
    try eventually("a hidden prompt") { !child.echoes }
    try child.type("sesame\n").wait().ends(0, "Imported 2 secrets")
  }

  @Test func aCancelledPassphraseIsNotAskedAgainAndStopsNoOtherEntry() throws {
    try at.home.script(
      "pinentry",
      "echo OK; while read -r word _; do [ $word = GETPIN ] && echo >>~/asked && echo ERR 83886179 || echo OK; done"
    )
    try plain(
      """
      echo open | pass insert -e z
      echo "pinentry-program $HOME/bin/pinentry" >.gnupg/gpg-agent.conf; echo s2k-count 65536 >>.gnupg/gpg-agent.conf
      gpgconf --kill all; gpg --batch --passphrase sesame --quick-gen-key locked future-default; pass init -p work locked
      for name in a b c; do echo x | pass insert -e work/$name; done; gpgconf --kill all
      """)
    try at.run(Self.importing, status: 1).ends(
      1, #""work/c": it did not decrypt. The passphrase was not given"#, "Imported 1 secret")
    #expect(try at.home.read("asked") == "\n")
  }

  @Test func aSignalEndsItAndWhatItRuns() throws {
    try at.home.write(".password-store/a.gpg", "x")
    try at.home.script("pass", "echo $$ >pid.new; mv pid.new pid; exec sleep 600")
    let child = try at.desk.start("secret", "import", ".password-store", "--from", "pass")
    try eventually("pass") { at.home.has("pid") }
    child.signal(SIGTERM)
    try child.wait().ends(-SIGTERM)
    try at.run("! kill -0 $(cat pid)", touches: 0)
  }

  /// As for the owner of a gopass store.
  @Test func gpgAndAgeStandInForPassAndPassage() throws {
    try plain(
      """
      echo one | pass insert -e a; mkdir -p .config/gopass/age; age-keygen -o .config/gopass/age/identities
      printf 'two\\nlines' | age -e -i .config/gopass/age/identities >'.password-store/b c.age'
      for name in age age-keygen gpg; do ln -s "$(command -v $name)" bin/; done
      """)
    try at.run("PATH=$HOME/bin; " + Self.importing)
    #expect(try at.value("a") == "one" && at.value("b c") == "two\nlines")
  }

  /// Debian has no passage, so a stand-in reads what passage reads.
  @Test func passageIsPointedAtTheFolder() throws {
    try at.home.write("store/x/y.age", "plain\n")
    try at.home.script("passage", #"[ "$1 $2" = 'show --' ] && cat "$PASSAGE_DIR/$3.age""#)
    try at.run("keygate secret import store --from pass")
    #expect(try at.value("x/y") == "plain")
  }
}

@Suite(.timeLimited, .needsDesk, .needs("age")) struct ForeignExportTests {
  @Test(arguments: [
    (
      "Bitwarden",
      "{\n  \"encrypted\": false,\n  \"folders\": [],\n  \"items\": [{\"name\": \"hunter2\"}]}"
    ),
    (
      "Bitwarden",
      "\u{feff}folder,favorite,type,name,notes,login_uri,login_username,login_password\r\n,,login,a,,,,hunter2"
    ),
    (
      "1Password", "Title,Url,Username,Password,OTPAuth,Favorite,Archived,Tags,Notes\na,,me,hunter2"
    ),
    ("1Password", "PK\u{3}\u{4}\u{0}\u{0}export.attributes"),
    ("1Password", #"{"accounts": [{"attrs": {}}]}"#),
    (
      "KeePass",
      "\n\"Account\",\"Login Name\",\"Password\",\"Web Site\"\n\"a\",\"me\",\"hunter2\",\"\""
    ),
    (
      "KeePass", "<?xml version=\"1.0\" encoding=\"utf-8\"?>\n<KeePassFile>\n<Value>hunter2</Value>"
    ),
  ])
  func anExportIsAnsweredWithTheWayIn(manager: String, text: String) throws {
    let at = try VaultDesk()
    try at.home.write("export", text)
    let outcome = try at.run("keygate secret import export", touches: 0, status: 1)
    outcome.ends(1, "is from \(manager)", "| keygate secret set NAME", "MOVING IN")
    #expect(!outcome.err.contains("hunter2") && !outcome.err.contains("NAME=value"))
  }

  @Test func aFileOfOurOwnWithSuchWordsIsImported() throws {
    let at = try VaultDesk()
    try at.home.write("export", #"{"items": "a", "encrypted": "b"}"#)
    try at.run("keygate secret import export").ends(0, "Imported 2 secrets")
  }
}

extension String {
  /// The commands of a `console` example.
  fileprivate var typedLines: String {
    split(separator: "\n").filter { $0.hasPrefix("$ ") }.map { $0.dropFirst(2) }.joined(
      separator: "\n")
  }
}
