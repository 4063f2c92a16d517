import Glibc
import KeyGateSimulator
import KeyGateTestSupport
import Testing

@Suite(.timeLimited, .needsDesk, .needs("age")) struct SecretTests {
  let desk: Desk
  let key: VirtualKey

  init() throws {
    desk = try Desk()
    key = try desk.enroll()
    try desk.makeVault(["TOKEN": "s3cret-value"])
    key.clearRecord()
  }

  @Test func valuesComeBackByteForByte() throws {
    for value in [
      [], (0...255).map { $0 }, Array("secret X 1\nline\n".utf8),
      [UInt8](repeating: 7, count: 1 << 20),
    ] {
      let stored = try desk.run(["secret", "set", "a/b.c"], input: value).ends(0)
      #expect(stored.err.contains("ends in a newline") == (value.last == 0x0a))
      #expect(try desk.run("secret", "get", "a/b.c").ends(0).bytes == value)
    }
    #expect(try desk.run("secret", "list").out == "TOKEN\na/b.c\n")
    try desk.run("secret", "remove", "a/b.c").ends(0)
    try desk.run("secret", "get", "a/b.c").ends(1, "No secret is named")
  }

  @Test func aFailedPipeEmptiesNoSecret() throws {
    try desk.shell("false | keygate secret set TOKEN").ends(1, "keeps its value")
    #expect(try desk.run("secret", "get", "TOKEN").out == "s3cret-value")
  }

  @Test func aRecoveryFileThatTheShellEmptiedCanBeReplaced() throws {
    try desk.shell("cp recovery.txt old.txt; keygate secret init >recovery.txt")
      .ends(1, "secret new-recovery")
    try desk.shell("keygate secret new-recovery >/dev/full").ends(1, "could not be written")
    try desk.shell("age -d -i old.txt \(Home.vault)").ends(0, "s3cret-value")
    try desk.shell("umask 022; keygate secret new-recovery >new.txt && stat -c %a new.txt")
      .ends(0, "600")
    try desk.shell("age -d -i new.txt \(Home.vault)").ends(0, "s3cret-value")
    try desk.run("secret", "recover", "old.txt").ends(6, "this recovery key")
    try desk.run("secret", "get", "TOKEN").ends(0, "s3cret-value")
  }

  @Test func aMissingVaultIsAFaultAndKeepsItsLastKey() throws {
    try desk.shell("mv \(Home.vault) away; keygate doctor").ends(1, "secrets.age is missing")
    try desk.run("remove", "main").ends(1, "secrets.age is missing")
    try desk.shell("mv away \(Home.vault); keygate secret get TOKEN").ends(0, "s3cret-value")
  }

  @Test func theDiskHoldsNothingUsableAndStockAgeOpensTheVault() throws {
    #expect(try desk.shell("grep -rlE 's3cret-value|AGE-SECRET|age1' .local run").ends(1).out == "")
    try desk.shell("age -d -i recovery.txt \(Home.vault)").ends(
      0, "keygate-vault 2\npolicy touch\n", "secret TOKEN 12\ns3cret-value\n")
  }

  @Test func ageGetsNothingSecretInItsArgumentsOrEnvironmentAndDumpsNoCore() throws {
    for name in ["age", "age-keygen"] {
      try desk.home.script(
        name, "{ echo \"$@\"; env; echo core=$(ulimit -c); } >>seen; exec /usr/bin/\(name) \"$@\"")
    }
    try desk.shell(
      "ulimit -Sc 77; printf other-value | keygate secret set B && keygate exec --secret B sh -c 'ulimit -c'"
    ).ends(0, "77")
    #expect(
      try desk.shell("grep -E 'other-value|s3cret|AGE-SECRET|age1|core=77' seen").ends(1).out == "")
  }

  @Test func execReleasesManySecretsForOneTouchAndNamesThem() throws {
    try desk.run("secret", "set", "db.pass", input: "two\nlines").ends(0)
    key.clearRecord()
    desk.environment["TOKEN"] = "stale"
    let outcome = try desk.run(
      "exec", "--secret", "TOKEN", "--secret=PW=db.pass", "printenv", "TOKEN", "PW")
    #expect(outcome.ends(0, "Secrets: TOKEN, db.pass").out == "s3cret-value\ntwo\nlines\n")
    #expect(key.touchCount == 1)
  }

  @Test func aSecretThatCannotBeAVariableStopsTheCommand() throws {
    try desk.run("secret", "set", "ZERO", input: "a\0b").ends(0)
    try desk.run("secret", "set", "BIG", input: String(repeating: "x", count: 200_000)).ends(0)
    let cases = [
      ("TOKN", "Did you mean \"TOKEN\"?"), ("ZERO", "zero byte"), ("BIG", "128 KiB"),
      ("=TOKEN", "variable's name"),
    ]
    for (name, cause) in cases {
      try desk.run("exec", "--secret", name, "touch", "ran").ends(125, cause)
    }
    #expect(!desk.home.has("ran"))
  }

  @Test func theHiddenPromptTakesOneLineAndRefusesAPaste() throws {
    let ask = { try desk.onTerminal("secret", "set", "TYPED").awaits("(hidden)") }
    #expect(try !ask().type("typed-value\n").wait().ends(0).screen.contains("typed-value"))
    try ask().type("first\nsecond").wait().ends(1, "one line")
    #expect(try desk.run("secret", "get", "TYPED").out == "typed-value")
    #expect(try !desk.run("secret", "set", "A", "oops-value").ends(2).err.contains("oops-value"))
  }

  @Test func limitsAreRefusedBeforeTheKeyIsAsked() throws {
    try desk.shell("keygate secret set BIG </dev/zero").ends(1, "1 MiB")
    try desk.shell("keygate secret import /dev/zero").ends(1, "64 MiB")
    try desk.run("secret", "set", "bad\tname", input: "x").ends(2)
    let slip = try desk.run("secret", "set", "TOKEN=hunter2", input: "x")
    #expect(!slip.ends(2, "never taken from the arguments").err.contains("hunter2"))
    try desk.shell("truncate -s 80M \(Home.vault); keygate secret list").ends(6, "64 MiB")
    #expect(key.touchCount == 0)
  }

  @Test func aVaultCannotGrowPastItsLimit() throws {
    let line = String(repeating: "x", count: (1 << 20) - 100)
    try desk.shell(
      """
      age -d -i recovery.txt \(Home.vault) >plain && grep -o 'age1.*' plain >recipients || exit
      for n in $(seq 64); do echo secret V$n \(line.count); head -c \(line.count) /dev/zero; echo; done >>plain
      age -R recipients plain >\(Home.vault)
      """
    ).ends(0)
    try desk.run("secret", "set", "MORE", input: line).ends(1, "64 MiB")
    try desk.run("secret", "get", "TOKEN").ends(0, "s3cret-value")
  }

  @Test func anImportIsAllOrNothing() throws {
    try desk.home.write(".env", "A=1\nTOKEN=new\n\nleaked-secret\n")
    let before = try desk.home.bytes(Home.vault)
    #expect(
      try !desk.run("secret", "import", ".env").ends(1, ".env, line 4").err.contains("leaked"))
    #expect(try desk.home.bytes(Home.vault) == before && key.touchCount == 0)
    try desk.home.write(".env", "A=1\nTOKEN=new\n")
    try desk.run("secret", "import", ".env").ends(
      0, "Imported 2 secrets", "had a value before: TOKEN")
    #expect(try desk.run("secret", "get", "TOKEN").out == "new")
  }

  @Test func aLyingKeyReleasesNothingAndIsCounted() throws {
    key.configuration.lie = .badSignature
    #expect(try desk.run("secret", "get", "TOKEN").ends(1, "2 attempts left").out == "")
  }

  @Test func aDamagedVaultIsLeftAsItWas() throws {
    let damaged = try Array(desk.home.bytes(Home.vault).dropLast(5))
    try desk.home.write(Home.vault, damaged)
    try desk.run("secret", "set", "A", input: "b").ends(6, "secrets.age")
    try desk.run("secret", "init").ends(1, "already")
    #expect(try desk.home.bytes(Home.vault) == damaged)
  }

  @Test func aNewVaultThatDoesNotReadBackReplacesNothing() throws {
    try desk.home.script(
      "age",
      "case $1 in --encrypt) head -c 150 | /usr/bin/age \"$@\" ;; *) exec /usr/bin/age \"$@\" ;; esac"
    )
    try desk.run("secret", "set", "A", input: "b").ends(1, "did not read back")
    try desk.run("secret", "get", "TOKEN").ends(0, "s3cret-value")
  }

  @Test func withoutAgeOnlySecretsFail() throws {
    desk.environment["PATH"] = desk.home["bin"]
    try desk.run("secret", "list").ends(1, "package `age`")
    try desk.run("unlock").ends(0)
    try desk.plug()
    try desk.run("enroll").ends(0, "not added to the vault")
  }
}
