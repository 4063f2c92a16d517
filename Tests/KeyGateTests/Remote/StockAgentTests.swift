import Glibc
import KeyGateSimulator
import KeyGateTestSupport
import Testing

@Suite(.timeLimited, .needsDesk, .needsRoot, .needsPAMModule, .needs("ssh", "mmdebstrap"))
struct StockAgentTests {
  let desk: Desk
  let key: VirtualKey
  let server: Server

  init() throws {
    desk = try Desk()
    key = try desk.plug { $0.pin = "4711" }
    server = try Server("db1", reachedFrom: desk)

  }

  /// Makes a key on the virtual key, enrols it, and returns the stock agent that holds it.
  private func load(_ type: String, _ options: String = "", importing flags: String = "") throws
    -> Child
  {
    try desk.answerPIN("4711")
    desk.environment["SSH_ASKPASS"] = desk.home["bin/askpass"]
    desk.environment["SSH_ASKPASS_REQUIRE"] = "force"
    desk.environment["SSH_AUTH_SOCK"] = desk.home["agent"]
    // Debian's is setgid, and so would not load umockdev.
    try desk.shell(
      "cp /usr/bin/ssh-agent bin/; ssh-keygen -q -t \(type) \(options) -N '' -C laptop -f sk"
    ).ends(0)
    let agent = try desk.launch([desk.home["bin/ssh-agent"], "-D", "-a", desk.home["agent"]])
    try eventually("the agent") { try desk.shell("ssh-add sk").status == 0 }
    try server.console(
      "keygate import-ssh - --system --user alice \(flags)", input: desk.home.read("sk.pub")
    )
    .ends(0, "Imported \"laptop\"")
    key.clearRecord()
    return agent
  }

  private func ssh(_ script: String) throws -> Outcome {
    try desk.launch(["ssh", "-F", "ssh_config", "-A", "db1", script]).wait()
  }

  private func enable(_ policy: String) throws -> Outcome {
    try ssh(
      "\(Server.sudoWithPassword) keygate pam enable sudo --remote --passwordless --policy \(policy)"
    )
  }

  @Test(arguments: ["ecdsa-sk", "ed25519-sk"]) func aStockAgentAnswersWithATouch(type: String)
    throws
  {
    let agent = try load(type)
    defer { withExtendedLifetime(agent) {} }
    try enable("touch").ends(0)
    // Each ECDSA signature has integers of other lengths.
    try ssh("for n in $(seq 8); do sudo true || exit; done").ends(0)
    try server.run("sudo true", "-A").ends(0)
    #expect(key.touchCount == 10)
    try server.console("keygate log --system --user alice --verify").ends(
      0, "10 approvals verified")
    try server.console(
      #"sed -i 's/"counter" : .*,/"counter" : 99999,/' /var/lib/keygate/*.state.json"#)
    try ssh("sudo true </dev/null").ends(1, "counter")
  }

  @Test func thePolicyVerifyNeedsAKeyThatWasMadeForIt() throws {
    let agent = try load("ecdsa-sk")
    defer { withExtendedLifetime(agent) {} }
    try enable("verify").ends(1, "-O verify-required")
    try enable("fingerprint").ends(1, "cannot be held")
  }

  @Test func suchAKeyPassesWithItsPIN() throws {
    let agent = try load("ed25519-sk", "-O verify-required", importing: "--policy verify")
    defer { withExtendedLifetime(agent) {} }
    try enable("verify").ends(0)
    try ssh("sudo true").ends(0)
    #expect(key.pinCount == 2)
    try server.console(#"sed -i 's/"verify"/"fingerprint"/' /var/lib/keygate/*.keys.json"#).ends(0)
    try ssh("sudo true </dev/null").ends(1, "cannot be held")
  }

  @Test func aSignatureWithNoTouchIsRefused() throws {
    let agent = try load("ecdsa-sk", "-O no-touch-required")
    defer { withExtendedLifetime(agent) {} }
    try enable("touch").ends(1, "2 attempts left")
    #expect(key.touchCount == 0)
  }

  @Test func anAgentWithoutTheKeySaysHowToLoadIt() throws {
    let agent = try load("ecdsa-sk")
    defer { withExtendedLifetime(agent) {} }
    try desk.shell("ssh-add -D").ends(0)
    try enable("touch").ends(1, "ssh-add")
  }

  @Test func aFileThatCannotServeIsRefusedWithTheReasonAndAddsNothing() throws {
    _ = try load("ecdsa-sk")
    try server.console("keygate reset --system --user alice --yes").ends(0)
    let good = try desk.home.read("sk.pub")
    let cases = [
      (good + (try desk.home.read("login.pub")), "a software key (ssh-ed25519)"),
      (try desk.home.read("sk"), "name the .pub file"), ("", "holds no key"),
      (good.replacing("AAAA", with: "AAAB"), "damaged"),
      ("no-touch-required " + good, "with no touch"),
      ("from=\"10.0.0.1\" " + good, "would not enforce"),
      (good.map { "\($0)\0" }.joined(), "not UTF-8"),
    ]
    let adding = "keygate import-ssh - --system --user alice"
    for (text, reason) in cases { try server.console(adding, input: text).ends(1, reason) }
    try server.console("keygate list --system --user alice --remote").ends(5)
    try server.console("keygate import-ssh -", input: good).ends(2, "needs --system")
    let saved = "\u{feff}# mine\r\n\r\n  Verify-Required " + good.replacing("\n", with: " \r\n")
    try server.console(adding, input: saved).ends(0, "\"laptop\" for alice with policy verify")
    try server.console("keygate list --system --user alice --remote").ends(
      0, "verify-required " + good)
  }
}
