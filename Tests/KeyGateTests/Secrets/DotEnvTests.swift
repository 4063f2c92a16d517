import FoundationEssentials
import KeyGate
import KeyGateOS
import KeyGateProjects
import KeyGateTestSupport
import Testing

@Suite(.timeLimited) struct DotEnvTests {
  private func parse(_ text: String) throws -> [String: String] {
    try DotEnv.parse(SecretBytes(text), path: ".env").secrets.mapValues(\.unprotectedText)
  }

  @Test func aFileReadsAsPeopleWriteIt() throws {
    let text = #"""
      # comment
      export A=1
        B = two words   # note
      C='$HOME \n it\'s' # note
      D="tab\t\"q\" \x #kept
      second"

      E=
      F= # nothing here
      G=a#b=${A}
      export=word
      A=last
      H="C:\\"
      """#
    let expected = [
      "A": "last", "B": "two words", "C": #"$HOME \n it's"#, "D": "tab\t\"q\" \\x #kept\nsecond",
      "E": "",
      "F": "", "G": "a#b=${A}", "export": "word", "H": #"C:\"#,
    ]
    for saved in [text, "\u{feff}" + text.replacing("\n", with: "\r\n") + "\r\n"] {
      #expect(try parse(saved) == expected)
    }
  }

  @Test(arguments: [
    ("A=1\nNAME\n", 2), ("A='x\ny'\nB=\"open\nC=3", 3), ("A=\"x\" y", 1), ("\r\n\r\n=1", 3),
    ("A: 1", 1),
    ("A\0=\01", 1), ("é=1", 1),
  ])
  func aLineThatCannotBeReadIsNamed(text: String, line: Int) throws {
    #expect(
      try #require(throws: KeyGateError.self) { try parse(text) }.message.contains("line \(line):"))
  }

  @Test(.needsDesk, .needs("python-dotenv")) func seededFilesReadAsPythonDotenvReadsThem() throws {
    var random = Seeded(state: 5)
    func pick(_ choices: String...) -> String { choices.randomElement(using: &random)! }
    func body(_ extra: String...) -> String {
      (0..<Int.random(in: 0...5, using: &random)).map { _ in
        (["a", "é", " ", "#", "=", "$X", "${Y}", "\\n", "\\t", "\\\\x", "\\q"] + extra)
          .randomElement(using: &random)!
      }.joined()
    }
    let text = (0..<1500).map { _ in
      let value = pick(
        "", "v" + body("'", "\""), "'\(body("\\'", "\"", "\n"))'",
        "\"\(body("\\\"", "'", "\r\n"))\"")
      return pick("", "  ", "export ", "# c\n", "\n")
        + "K\(Int.random(in: 0..<1000, using: &random))" + pick("=", " = ", "\t=")
        + value + (value.isEmpty ? "" : pick("", "  ", " # note")) + pick("\n", "\r\n")
    }.joined()
    let desk = try Desk()
    try desk.home.write(".env", text)
    let script =
      "import dotenv, json; print(json.dumps(dotenv.dotenv_values('.env', interpolate=False)))"
    let theirs = try desk.launch(["/usr/bin/python3", "-c", script]).wait().ends(0).bytes
    let expected = try JSONDecoder().decode([String: String].self, from: Data(theirs))
    #expect(try expected.count > 500 && parse(text) == expected)
  }
}
