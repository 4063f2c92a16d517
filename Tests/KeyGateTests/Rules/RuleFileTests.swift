import KeyGate
import KeyGateRuleCheck
import KeyGateRules
import KeyGateTestSupport
import Testing

@Suite(.timeLimited) struct RuleFileTests {
  static let example = #"""
    description = Deploy a tagged release
    callers = %deployers, bob               # users and %groups, separated by commas
    run = /usr/local/bin/deploy --to {stage} {tag}
    argument stage = staging|production     # a POSIX extended regular expression, matched whole
    argument tag = v[0-9]+(\.[0-9]+){2}
    account = deploy
    secret TOKEN = prod/deploy-token
    policy = verify
    """#

  private func parse(_ text: String) throws(RuleFaults) -> Rule {
    try RuleParser.parse(Array(text.utf8), faultOfPattern: \.fault)
  }

  private func command(_ run: String, _ pattern: String, _ values: String...) throws -> [String] {
    let slots = ["a", "b"].prefix(values.count).map { "argument \($0) = \(pattern)\n" }.joined()
    let rule = try parse("callers = root\naccount = root\nrun = /bin/x \(run)\n\(slots)")
    return Array(
      try rule.commandLine(with: values, ruleName: "x", { try $0.trial(of: $1).verdict })
        .dropFirst())
  }

  private func refusal(_ run: String, _ pattern: String, _ value: String) -> KeyGateError.Code? {
    #expect(throws: KeyGateError.self) { try command(run, pattern, value) }?.code
  }

  @Test func theExampleIsReadWhole() throws {
    let rule = try parse(Self.example)
    #expect(rule.description == "Deploy a tagged release" && rule.policy == .verify)
    #expect(rule.callers.value == [.group("deployers"), .user("bob")])
    #expect(rule.account.value == "deploy" && rule.secretNames == ["prod/deploy-token"])
    #expect(
      try rule.commandLine(
        with: ["staging", "v1.4.0"], ruleName: "deploy", { try $0.trial(of: $1).verdict })
        == ["/usr/local/bin/deploy", "--to", "staging", "v1.4.0"])
  }

  @Test func aFileAsPeopleSaveItReadsLikeACleanOne() throws {
    let clean = try parse(Self.example)
    let forms = [
      Self.example.replacing("\n", with: "\r\n") + "\r\n", "\u{feff}" + Self.example,
      Self.example + "\n\n \t\n", Self.example.replacing(" = ", with: "\t=\t"),
      Self.example.replacing("callers", with: "CALLERS").replacing(
        "argument stage", with: "Argument STAGE"
      )
      .replacing("{tag}", with: "{Tag}").replacing("verify", with: "Verify"),
    ]
    for form in forms { #expect(try parse(form) == clean, "\(form)") }
  }

  @Test(arguments: [
    ("acount = deploy", "Did you mean `account`?"), ("policy = strong", "another value on line 8"),
    ("just words", "has no `=`"), ("argument extra = a", "has no {extra}"),
    ("argument = a", "wrong number of words"), ("secret 1X = a", "cannot be a variable"),
    ("secret PATH = a", "sets PATH itself"), ("secret X =", "has no value"),
    ("secret X = \u{0}", "not UTF-8"),
  ])
  func aFaultNamesItsLine(line: String, text: String) {
    let faults = #expect(throws: RuleFaults.self) { try parse(Self.example + "\n" + line) }?.all
    #expect(faults?.map(\.line) == [9])
    #expect(faults?.first.map { ($0.message + $0.hint).contains(text) } == true, "\(faults ?? [])")
  }

  @Test(arguments: [
    ("deploy {a}", "a", "absolute path"), ("/bin/{a}", "a", "absolute path"),
    ("/bin/x {a} | tee", "a", "no shell reads"), ("/bin/x '{a}", "a", "not closed"),
    ("/bin/x {a} {b}", "a", "what {b} may be"), ("/bin/x '${a}'", "a", "could be the slot"),
    ("/bin/x {a}", #"\d+"#, "has no meaning"), ("/bin/x {a}", "(a", "not a regular expression"),
    ("/bin/x {a}", String(repeating: "a", count: 1025), "over 1,024 bytes"),
  ])
  func anAmbiguousCommandOrPatternIsRefused(run: String, pattern: String, text: String) {
    let faults = #expect(throws: RuleFaults.self) {
      try parse("callers = root\naccount = root\nrun = \(run)\nargument a = \(pattern)")
    }
    #expect(faults?.all.first?.message.contains(text) == true, "\(faults?.all ?? [])")
  }

  @Test func everyMissingLineIsNamedAtOnce() {
    #expect(
      #expect(throws: RuleFaults.self) { try parse("# nothing") }?.all.map(\.message)
        == ["callers", "run", "account"].map { "It has no `\($0)` line." })
  }

  @Test func theThirtyThirdSecretIsOverTheLimit() throws {
    let secrets = { (count: Int) in (2...count).map { "\nsecret S\($0) = s" }.joined() }
    #expect(try parse(Self.example + secrets(32)).secrets.count == 32)
    #expect(throws: RuleFaults.self) { try parse(Self.example + secrets(33)) }
  }

  @Test(arguments: [
    "staging\n", "\nstaging", "staging\nx", "xstaging", "stagingx", "staging\0x", "",
  ])
  func aValueMustMatchWhole(value: String) {
    for pattern in ["staging|production", "^staging$", "^(staging)$|production"] {
      #expect(refusal("{a}", pattern, value) == .notAllowed)
    }
  }

  @Test func theLongerAlternativeCountsAndNoWildcardTakesANewline() throws {
    #expect(try command("{a}", "prod|production", "production") == ["production"])
    for pattern in [".*", "[^/]*"] { #expect(refusal("{a}", pattern, "a\nb") == .notAllowed) }
  }

  @Test func aValueBeginsAnOptionOnlyIfItsPatternDoes() throws {
    #expect(refusal("{a}", ".*", "--force") == .notAllowed)
    #expect(refusal("{a}", "a|-f", "-f") == .notAllowed)
    #expect(refusal("{a}-x", "[a-z]*", "") == .notAllowed)
    #expect(throws: KeyGateError.self) { try command("{a}{b}", ".*", "", "-f") }
    for pattern in ["-[vq]", "^(-v|-q)$"] { #expect(try command("{a}", pattern, "-v") == ["-v"]) }
    #expect(try command("--offset={a}", "[0-9-]+", "-3") == ["--offset=-3"])
  }

  @Test func theValuesTogetherHaveALimit() throws {
    let longest = String(repeating: "a", count: 4096)
    #expect(try command("{a}", "a*", longest) == [longest])
    #expect(refusal("{a}", "a*", longest + "a") == .limitExceeded)
  }

  @Test func noValueAddsAnArgumentOrFillsAnotherSlot() throws {
    var random = Seeded(state: 14)
    let pieces = [" ", "\t", "'", "\"", "{a}", "{b}", "$(id)", ";", "#", "\\", "é", "\u{301}", "x"]
    for _ in 0..<500 {
      let values = (0..<2).map { _ in
        (0..<5).map { _ in pieces.randomElement(using: &random)! }.joined()
      }
      #expect(
        try command("'one two' {a} 'x {b}' '{print}'", ".*", values[0], values[1])
          == ["one two", values[0], "x " + values[1], "{print}"])
    }
  }
}
