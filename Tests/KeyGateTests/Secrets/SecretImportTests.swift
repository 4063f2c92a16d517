import KeyGateOS
import KeyGateSimulator
import KeyGateTestSupport
import Testing

@Suite(.timeLimited, .needsDesk, .needs("age")) struct SecretImportTests {
  let desk: Desk

  init() throws {
    desk = try Desk()
    try desk.enroll()
    try desk.makeVault()
  }

  private func importing(_ text: String) throws -> Outcome {
    try desk.home.write(".env", text)
    return try desk.run("secret", "import", ".env").ends(0)
  }

  @Test(arguments: [
    ("`xy #cd`", "xy #cd"), ("`xy\r\ncd` # note", "xy\ncd"), ("xy://u:${PW}@h", "xy://u:${PW}@h"),
    ("xy#cd", "xy#cd"), (" #xy", ""), ("`xy` b", "`xy` b"), ("xy #b #c", "xy"),
    (#""xy$PW""#, "xy$PW"),
    (#""xy\tz""#, "xy\tz"), (#"'xy\\z'"#, #"xy\z"#),
  ])
  func aValueThatDialectsDisagreeOnIsNamedAndTheFileIsToBeKept(written: String, stored: String)
    throws
  {
    let notes = try importing("PLAIN=1\nODD=\(written)\n").err
    #expect(notes.contains("ODD (line 2) was stored as \(stored.utf8.count) bytes"))
    #expect(!notes.contains("Delete") && !notes.contains("note: PLAIN") && !notes.contains("xy"))
    #expect(try desk.run("secret", "get", "ODD").out == stored)
  }

  @Test func valuesThatEveryDialectAgreesOnRaiseNoDoubt() throws {
    let text = #"""
      A=b # note
      B='$HOME #x'
      C="a#b\nc"
      D=5$
      E=a `b`
      F=same
      F=same
      """#
    let notes = try importing(text).err
    #expect(notes.contains("Delete it") && !notes.contains("was stored"))
    #expect(try desk.run("secret", "get", "E").out == "a `b`")
  }

  @Test func everyReplacedNameIsListed() throws {
    let text = (100..<200).map { "NAME_\($0)=x\n" }.joined()
    _ = try importing(text)
    let notes = try importing(text).err.split(separator: "\n")
    let note = try #require(notes.first { $0.contains("Replaced 100 secrets") })
    #expect(note.ranges(of: "NAME_").count == 100)
  }

  @Test(.needs("python3"), arguments: [("import", ".env"), ("recover", "recovery.txt")])
  func stdinMayBeASocket(command: String, file: String) throws {
    try desk.home.write(".env", "A=1\n")
    let script = """
      import os, socket
      ours, theirs = socket.socketpair()
      ours.sendall(open('\(file)', 'rb').read())
      ours.close()
      os.dup2(theirs.fileno(), 0)
      os.execvp('keygate', ['keygate', 'secret', '\(command)', '-'])
      """
    try desk.launch(["/usr/bin/python3", "-c", script]).wait().ends(0)
  }
}
