import KeyGateSimulator
import KeyGateTestSupport
import Testing

/// A value that is not what its writer meant is refused, or named.
@Suite(.timeLimited, .needsDesk, .needs("age")) struct ProjectNoteTests {
  let desk: Desk
  let key: VirtualKey

  init() throws {
    desk = try Desk()
    key = try desk.enroll()
    try desk.makeVault(["infra/GH_TOKEN": "token-value"])
  }

  @Test func anotherToolsPlaceholderIsNotImported() throws {
    key.clearRecord()
    for (text, tool) in [
      ("A=1\nTOKEN=\"encrypted:BAAAA\"", "line 2: the value of TOKEN is a placeholder of dotenvx"),
      ("TOKEN=op://v/i/f\r\n", "1Password"), ("TOKEN={{ op://v/i/f }}", "1Password"),
      ("TOKEN=ENC[AES256_GCM,data:AAAA,type:str]", "sops"),
      (#"{"TOKEN": "op://v/i/f"}"#, "1Password"),
    ] {
      let refusal = try desk.run("secret", "import", "-", input: text).ends(1, tool, "None of the")
      #expect(!refusal.err.contains("AAAA") && !refusal.err.contains("v/i/f"))
    }
    #expect(key.touchCount == 0)
  }

  @Test(arguments: ["dotenv", "json"])
  func aPlaceholderThatWasStoredOnPurposeSurvivesAnExport(format: String) throws {
    try desk.succeed(["secret", "set", "a/T"], input: "op://v/i/f")
    try desk.shell("keygate secret export a --format \(format) | keygate secret import -").ends(0)
    #expect(try desk.run("secret", "get", "T").out == "op://v/i/f")
  }

  @Test(arguments: ["exec --env-file .env true", "env --env-file .env"])
  func aFilesDoubtfulValuesAreNamed(command: String) throws {
    try desk.home.write(
      ".env",
      """
      PLAIN=1
      HASH=xy#cd
      CURLY=“keygate://infra/GH_TOKEN”
      INSIDE=https://u:keygate://infra/GH_TOKEN@h
      OTHER=op://v/i/f
      QUOTED=‘xy’
      GOOD=keygate://infra/GH_TOKEN
      """)
    let notes = try desk.shell("keygate \(command)").ends(
      0, ".env: HASH (line 2) was read as 5 bytes, with its `#`",
      "CURLY (line 3) was read as 30 bytes, as text, though it looks like a reference",
      "INSIDE (line 4)", "placeholder of 1Password", "with its curly quotes"
    ).err
    #expect(notes.ranges(of: "was read as").count == 5 && !notes.contains("xy"))
  }

  @Test func aVariableThatNoShellCanReadIsNamedUnlessItWasAskedFor() throws {
    try desk.run("exec", "--secret", "infra/GH_TOKEN", "printenv", "infra/GH_TOKEN").ends(
      0, "token-value", "`--secret GH_TOKEN=infra/GH_TOKEN`")
    try desk.succeed(["secret", "set", "dev/api-key"], input: "x")
    try desk.run("exec", "--secret-prefix", "dev", "true").ends(0, "`--secret api_key=dev/api-key`")
    let meant = try desk.run(
      "exec", "--secret-prefix", "infra", "--secret", "api-key=dev/api-key", "true")
    #expect(!meant.ends(0).err.contains("note:"))
  }
}
