import Glibc
import KeyGateOS
import KeyGateSimulator
import KeyGateTestSupport
import Testing

@Suite(.timeLimited, .needsDesk, .needs("age")) struct MaskedCommandTests {
  let desk: Desk

  init() throws {
    desk = try Desk()
    try desk.enroll()
    try desk.makeVault()
  }

  private func masked(_ script: String, hiding value: String) throws -> Outcome {
    try desk.succeed(["secret", "set", "K"], input: value)
    return try desk.run("exec", "--mask", "--secret", "K", "sh", "-c", script).ends(0)
  }

  @Test func aSecretOfSeveralLinesIsHiddenHoweverAShellPrintsIt() throws {
    let script = #"echo $K; echo "$K"; echo "$K" | tail -n 1"#
    #expect(
      try masked(script, hiding: "first-line\nsecond \t line").out
        == "<concealed> <concealed>\n<concealed>\n<concealed>\n")
    #expect(try masked("echo $K; echo 12", hiding: "abcd\n12").out == "<concealed>\n12\n")
  }

  @Test(arguments: ["1", "3000"]) func aVeryShortValueIsLeftAloneWithANote(value: String) throws {
    let outcome = try masked(#"echo '{"bytes":130001}'"#, hiding: value)
    #expect(outcome.ends(0, "under 5 bytes alone", "output: K.").out == "{\"bytes\":130001}\n")
  }

  @Test func aSecretThatOverlapsItselfEverywhereIsOneMarker() throws {
    let zeros = String(repeating: "0", count: 100_000)
    #expect(
      try masked(#"head -c 2000000 /dev/zero | tr '\0' 0"#, hiding: zeros).out == "<concealed>")
  }

  @Test func oneSignalEndsItThoughNobodyReadsItsOutput() throws {
    try desk.succeed(["secret", "set", "K"], input: "some-value")
    try desk.shell("mkfifo pipe").ends(0)
    let reader = try Descriptor(open(desk.home["pipe"], O_RDONLY | O_NONBLOCK | O_CLOEXEC))
    defer { withExtendedLifetime(reader) {} }
    // More than one pipe holds, and less than two.
    let script = "head -c 100000 /dev/zero; : >written; exec sleep 600"
    let child = try desk.launch([
      "sh", "-c", "exec keygate exec --mask --secret K sh -c '\(script)' >pipe",
    ])
    try eventually("the output") { desk.home.has("written") }
    child.signal(SIGTERM)
    try child.wait().ends(-SIGTERM)
  }
}
