import Glibc
import KeyGateProcess
import KeyGateSimulator
import KeyGateTestSupport
import Testing

@Suite(.timeLimited, .needsDesk) struct StoreTests {
  let desk: Desk
  let key: VirtualKey

  init() throws {
    desk = try Desk()
    key = try desk.enroll()
  }

  @Test(arguments: [Home.keys, Home.state]) func aBadFileIsNamedAndLeftAsItWas(file: String) throws
  {
    let good = try desk.home.read(file)
    let bad = [
      (String(good.prefix(good.count / 2)), "damaged"), ("", "damaged"),
      ("{\"version\": 1}", "damaged"),
      (good.replacing("\"version\" : 1", with: "\"version\" : 2"), "newer KeyGate"),
      (String(repeating: " ", count: 5 << 20) + good, "too large"),
    ]
    for (text, cause) in bad {
      try desk.home.write(file, text)
      for command in ["unlock", "status", "enroll", "list"] {
        try desk.run(command).ends(6, desk.home[file], cause)
      }
      #expect(try desk.home.read(file) == text)
    }
    #expect(key.touchCount == 0)
  }

  @Test func damagedAttemptsCostNoKey() throws {
    try desk.home.write(Home.state, "")
    #expect(try !desk.run("unlock").ends(6, "Delete it").err.contains("reset"))
    unlink(desk.home[Home.state])
    try desk.run("unlock").ends(0)
  }

  @Test func statusFailsAsUnlockWouldOnAnUnsafeLog() throws {
    chmod(desk.home[Home.log], 0o666)
    for command in ["status", "unlock"] { try desk.run(command).ends(6, "log.jsonl") }
  }

  @Test(.needs("setpriv")) func anUnreadableStoreIsNotAnEmptyOne() throws {
    chmod(desk.home[Home.keys], 0)
    for command in ["unlock", "enroll"] {
      try desk.runUnprivileged(command).ends(6, "keys.json", "Permission denied")
    }
  }

  @Test(arguments: [
    "chmod 666 keys.json", "chmod 777 .", "mv keys.json real && ln -s real keys.json",
    "rm keys.json && mkfifo keys.json",
  ])
  func anUnsafeStoreIsRefused(change: String) throws {
    try desk.shell("cd .local/share/keygate && \(change) && keygate unlock").ends(6, "not safe")
  }

  @Test func everythingIsPrivateWhateverTheUmask() throws {
    let outcome = try desk.shell(
      "rm -r .local; umask 0; keygate enroll >&2 && keygate unlock --for 1m >&2 && find .local run/* -perm /077"
    )
    #expect(outcome.ends(0).out == "")
  }

  @Test(arguments: ["HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "XDG_CONFIG_HOME"])
  func aFolderThatIsNotTextIsRefusedAndNoOtherIsMade(variable: String) throws {
    let folder = #"odd=$PWD/odd/$(printf 'caf\351'); mkdir -p "$odd""#
    try desk.shell("\(folder); \(variable)=$odd keygate reset --yes").ends(2, variable, "UTF-8")
    #expect(try desk.shell("find odd -mindepth 1 -printf x").out == "x")
  }

  @Test func resetSetsADamagedStoreAsideButNotANewerOne() throws {
    try desk.home.write(Home.keys, "{\"version\": 2}")
    try desk.run("reset", "--yes").ends(6, "newer")
    try desk.home.write(Home.keys, "precious")
    try desk.run("reset", "--yes").ends(0, "kept as")
    #expect(try desk.shell("cat .local/share/keygate/keys.json.unreadable-*").out == "precious")
    try desk.run("enroll").ends(0)
  }

  @Test(.needs("unshare"), arguments: ["cat /dev/zero >full/filler", "mount -o remount,ro full"])
  func aFullOrReadOnlyDiskRefusesBeforeTheKeyIsAsked(trouble: String) throws {
    try desk.home.script(
      "scene",
      """
      mkdir full && mount -t tmpfs -o size=256k none full && cp -rp .local/state/keygate full/ || exit 99
      \(trouble)
      export XDG_STATE_HOME=$PWD/full
      keygate status
      echo "status $?"
      keygate unlock
      """)
    try desk.shell("unshare -Urm scene").ends(6, "cannot be written", "status 6")
    #expect(!key.record.commands.contains(.getAssertion))
  }
}
