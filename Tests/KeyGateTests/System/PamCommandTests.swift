import KeyGateSimulator
import KeyGateTestSupport
import Testing

/// pamtester stands where sudo would, so its arguments are the command. The system tests run sudo,
/// sudo-rs and pkexec themselves.
@Suite(.timeLimited, .needsDesk, .needsPAMModule, .needs("pamtester", "nsenter", "perl"))
struct PamCommandTests {
  let machine: PamMachine

  init() throws {
    machine = try PamMachine()
    let line = "auth required pam_keygate.so"
    try machine.write([
      "sudo": line, "login": line, "polkit-1": line, "su": "\(line) policy=verify",
    ])
  }

  private var lastEntry: Report.Entry? {
    get throws {
      try machine.run("keygate log --system --verify --json").ends(0).json.entries?.last
    }
  }

  @Test func theCommandIsShownBeforeTheCueAndIsSignedAndLogged() throws {
    let command = #"pamtester -E 'A=a b' -E $'B=\x1b[2J' sudo root authenticate"#
    try machine.run("pamtester -E 'A=a b' -E 'B=\u{1b}[2J' sudo root authenticate").ends(
      0, "Command: \(command)\nTouch your security key for sudo.\n")
    #expect(try lastEntry?.command == command && lastEntry?.verdict == "verified")
    try machine.run(
      "sed -i 's/A=a b/A=a c/' /var/lib/keygate/0.log.jsonl; keygate log --system --verify"
    ).ends(1)
  }

  @Test func itIsShownOnceAndBeforeThePIN() throws {
    let shown = try machine.run("echo 4711 | stdbuf -oL pamtester su root authenticate 2>&1").ends(
      0
    ).out
    #expect(
      shown.hasPrefix("Command: pamtester su root authenticate\n") && shown.contains("PIN of"))
    #expect(shown.ranges(of: "Command:").count == 1)
  }

  @Test func theEndOfALongCommandIsShownOrSaidToBeLeftOutAndAllOfItIsSigned() throws {
    func run(padding: Int) throws -> Outcome {
      try machine.run(
        "pamtester -E A=\(String(repeating: "é", count: padding)) sudo root authenticate")
    }
    try run(padding: 900).ends(0, "sudo root authenticate\nTouch")
    try run(padding: 20000).ends(0, "more characters]")
    #expect(try lastEntry?.commandHash != nil)
  }

  @Test func otherProgramsArgumentsStayOutOfIt() throws {
    for service in ["login", "polkit-1"] {
      #expect(
        try !machine.run("pamtester \(service) root authenticate").ends(0).out.contains("Command"))
      #expect(try lastEntry?.command == nil)
    }
  }

  @Test func polkitsHelperGivesTheCommandOfThePkexecThatStartedIt() throws {
    try machine.run("cp /bin/sh pkexec; ./pkexec -c 'pamtester polkit-1 root authenticate; :'")
      .ends(0)
    #expect(try lastEntry?.command == "./pkexec -c 'pamtester polkit-1 root authenticate; :'")
  }
}
