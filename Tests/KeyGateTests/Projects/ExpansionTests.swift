import FoundationEssentials
import KeyGate
import KeyGateOS
import KeyGateProjects
import KeyGateTestSupport
import Testing

@Suite(.timeLimited) struct ExpansionTests {
  /// Each secret's value is its name in angle brackets.
  static func variables(
    of text: String, _ options: EnvFileOptions = .expand, environment: [String: String] = [:]
  ) throws -> [String: String] {
    let home = try Home()
    defer { withExtendedLifetime(home) {} }
    try home.write(".env", text)
    let plan = try EnvironmentPlan(
      [.envFileWithOptions(path: home[".env"], options: options)],
      inherited: { environment[$0].map { Array($0.utf8) } }, timeout: nil, Cancellation())
    let secrets = Dictionary(
      uniqueKeysWithValues: plan.secrets.map { ($0, SecretBytes("<\($0)>")) })
    return Dictionary(
      uniqueKeysWithValues: try plan.variables(with: secrets).map {
        ($0.name, $0.value.unprotectedText)
      })
  }

  @Test(arguments: [
    ("${A}-$A.${E}", "a-a.env"), ("${U:-${A}/x:y}", "a/x:y"), ("${N:-d}${N-d}", "d"),
    ("${A:+y}${N:+y}${N+z}${U+z}", "yz"),
    ("${A:-$U}", "a"), ("${A:?no}", "a"), ("${U:-{j}}", "{j}"),
    (#"\$A $$A 5$ $1 $(id)"#, "$A $A 5$ $1 $(id)"),
    (#""\\$A \$A\t$A""#, "\\a $A\ta"), ("'$A'", "$A"), ("`$A`", "$A"), ("${a.b}", "dot"),
    ("keygate://$A/${E}", "<a/env>"), ("x://${S}@$S", "x://<s>@<s>"), ("${S:-d}", "<s>"),
    ("${U:-keygate://d}", "<d>"),
    ("$REFERENCE", "keygate://prod/X"), ("$NESTED", "${A}"), ("'keygate://a$b'", "<a$b>"),
    ("${V}:x", "own:x"),
  ])
  func aValueExpands(written: String, value: String) throws {
    let environment = [
      "A": "hidden", "E": "env", "REFERENCE": "keygate://prod/X", "NESTED": "${A}", "V": "own",
    ]
    let text = "A=old\nA=a\nN=\na.b=dot\nS=keygate://s\nV=\(written)\nA=later"
    #expect(try Self.variables(of: text, environment: environment)["V"] == value)
  }

  @Test(arguments: [
    ("A=${U}", "U is not set."), ("A=pa$sword", "The variable after a `$` is not set."),
    ("A=$A", "a loop"), ("A=$B\nB=$A", "B is not set until line 2"),
    ("A=${U:?pick one}", #"U needs a value: "pick one""#), ("N=\nA=${N:?}", "N needs a value"),
    ("A=${U", "not followed by"), ("A=${}", "not followed by"), ("A=${U:=x}", "not followed by"),
    ("S=keygate://s\nA=keygate://$S", "made from a secret"),
    ("N=\nA=keygate://$N", "cannot be a secret's name"),
    ("A=x\n" + String(repeating: "A=$A$A\n", count: 60), "over 128 KiB"),
    ("A=" + String(repeating: "${U:-", count: 5000), "not followed by"),
  ])
  func aFaultIsNamed(text: String, message: String) throws {
    do { Issue.record("\(try Self.variables(of: text))") } catch let error as KeyGateError {
      #expect(error.message.contains(message))
    }
  }

  @Test func keepingTheEnvironmentSkipsALineAndItsSecret() throws {
    let text = "A=keygate://a\nN=file\nB=$A\nC=${UNSET}"
    let set = try Self.variables(
      of: text, [.expand, .keepEnvironment], environment: ["A": "own", "N": "", "C": "c"])
    #expect(set == ["B": "own"])
  }

  /// Random files in the syntax that both read.
  @Test(.needsDesk, .needsConda) func composeReadsAFileTheSameWay() throws {
    var random = Seeded(state: 5)
    func word(_ line: Int, depth: Int) -> String {
      (0..<Int.random(in: 0...3, using: &random)).map { _ in
        let set = "V\(Int.random(in: 0..<line, using: &random))"
        let any = [set, "UNSET", "V0"].randomElement(using: &random)!
        let operation = [":-", "-", ":+", "+"].randomElement(using: &random)!
        let nested = depth < 2 ? "${\(any)\(operation)\(word(line, depth: depth + 1))}" : "n"
        return ["x", "/:", "$\(set).", "${\(set)}", nested, nested].randomElement(using: &random)!
      }.joined()
    }
    let lines = (1..<150).map { line in
      let quote = ["", "\"", "'"].randomElement(using: &random)!
      return "V\(line)=\(quote)\(word(min(line, 8), depth: 0))\(quote)"
    }
    let text = (["V0="] + lines + [#"D="$$V1 \$V1 \\${V1}""#]).joined(separator: "\n")
    let desk = try Desk()
    desk.useConda("docker-compose")
    try desk.home.write("values.env", text)
    try desk.home.write(
      "compose.yaml", "name: a\nservices: {web: {image: a, env_file: values.env}}")
    #expect(try desk.composeEnvironment("docker-compose") == Self.variables(of: text))
  }
}

@Suite(.timeLimited, .needsDesk, .needs("age")) struct ExpandedCommandTests {
  let at: VaultDesk

  init() throws {
    at = try VaultDesk(["dev/PW": "d${HOME}$$v", "prod/PW": "keygate://dev/PW"])
    try at.home.write(".env", "PW=keygate://${STAGE}/PW\nURL=x://me:${PW}@host\nPW=gone\n")
  }

  @Test func thePromptNamesTheStageAndNoSecretIsExpanded() throws {
    let running = "keygate exec --env-file .env --expand printenv URL"
    #expect(
      try at.run("STAGE=dev " + running).ends(0, "Secrets: dev/PW\n").out
        == "x://me:d${HOME}$$v@host\n")
    #expect(try at.run("STAGE=prod " + running).out == "x://me:keygate://dev/PW@host\n")
    try at.run(running, touches: 0, status: 125).ends(125, "STAGE is not set")
    try at.run("keygate exec --expand true", touches: 0, status: 125).ends(125, "needs --env-file")
    try at.home.write("plain.env", "PW=keygate://${STAGE}/PW")
    try at.run("keygate exec --env-file plain.env true", touches: 0, status: 125).ends(
      125, "Add --expand")
  }

  @Test func aValueThatMayBeASlipKeepsItsNoteAndAFilesPathIsNotGuessed() throws {
    try at.home.write("a.env", "A=op://${F}/b\nB=keygate:/${F}\nC=${U:-keygate://dev/PW}$F\n")
    let running = "--env-file a.env --expand true"
    let notes = try at.run("F=x keygate exec " + running).err
    #expect(notes.matches(of: #/a.env: (\w) /#).map(\.1) == ["A", "B"])
    try at.run("F=stale keygate exec --secret-file F=dev/PW " + running, touches: 0, status: 125)
  }

  @Test func aSecretInsideAValueIsMaskedAndLeased() throws {
    try at.openEverydayLease(by: "dev/PW")
    let running = "keygate exec --env-file .env --expand --mask printenv URL"
    #expect(try at.run("STAGE=dev " + running, touches: 0).out == "x://me:<concealed>@host\n")
    try at.run("STAGE=prod " + running).ends(0, "leaves out prod/PW")
  }

  @Test func theFileWinsUnlessTheEnvironmentIsKept() throws {
    try at.home.write("a.env", "A=keygate://dev/PW\nB=file\n")
    try at.run("B=own keygate exec --env-file a.env printenv B").ends(0, "file\n")
    let kept = try at.run("A=own keygate exec --env-file a.env --keep-env printenv A B")
    #expect(kept.out == "own\nfile\n" && !kept.err.contains("dev/PW"))
    #expect(try !at.run("B=own keygate env --env-file a.env --keep-env").out.contains("B="))
  }

  @Test func aWrapperReadsItsOwnFileInItsOwnWay() throws {
    try at.home.write("own.env", "OWN=${STAGE}\n")
    try at.run("keygate wrap printenv --env-file .env --expand --keep-env", touches: 0)
    let calling = "export PATH=$HOME/.local/share/keygate/bin:$PATH STAGE=prod; "
    #expect(try at.run(calling + "printenv URL").out == "x://me:keygate://dev/PW@host\n")
    let both = try at.run(calling + "OWN=x keygate exec --env-file own.env printenv OWN URL")
    #expect(both.out == "${STAGE}\nx://me:keygate://dev/PW@host\n")
  }
}
