import FoundationEssentials
import Glibc
import KeyGateOS
import KeyGateSimulator
import KeyGateTestSupport
import Testing

@Suite(.timeLimited, .needsDesk, .needsRoot, .needsPAMModule, .needs("ssh", "mmdebstrap"))
struct HostileRemoteTests {
  let desk: Desk
  let key: VirtualKey
  let server: Server

  init() throws {
    desk = try Desk()
    key = try desk.plug { $0.pin = "4711" }
    server = try Server.enrolling(key, pin: "4711", from: desk)
  }

  /// A request of the server's own making, for the credential that it has.
  private func request(command: String = "true", handle: String? = nil, publicKey: String? = nil)
    throws -> String
  {
    let stored = try server.console("cat /var/lib/keygate/*.keys.json").out
    let ownHandle = try #require(stored.firstMatch(of: /"id" : "(.{20,})"/)).1
    let ownKey = try #require(stored.firstMatch(of: /"publicKey" : "(.*)"/)).1
    let offered = try sha256(Data("\(handle ?? String(ownHandle)) touch\n".utf8))
    return """
      {"approve":{"claims":{"service":"sudo","account":"alice","command":"\(command)","policy":"touch","credentials":"\(offered)"},\
      "digest":"\(String(repeating: "0", count: 64))","credentials":[{"handle":"\(handle ?? String(ownHandle))",\
      "algorithm":"es256","publicKey":"\(publicKey ?? String(ownKey))","policy":"touch","relyingParty":"keygate:user"}]}}
      """.shellQuoted
  }

  @Test func aServerGetsNothingButFailuresForOtherMessages() throws {
    // Sign, add, remove, remove all, load a provider, lock, add with limits, an extension, list.
    let messages = ["0d", "11", "12", "13", "14", "16", "19", "1b0000000178", "0b"]
    try server.run("hostile send \(messages.joined(separator: " "))").ends(
      0, "05 05 05 05 05 05 05 05 0c")
    try server.run(
      "hostile ask '{}'; hostile ask \(request(command: String(repeating: "x", count: 6000)))"
    )
    .ends(0, "failed")
    #expect(key.record.requests.isEmpty)
  }

  @Test func aServerCannotUseTheLaptopsOwnCredential() throws {
    try desk.answerPIN("4711")
    try desk.succeed(["enroll"])
    key.clearRecord()
    let own = try desk.home.engine().keys.load().keys[0].credential
    let handle = (Data(count: 17) + own.id).base64EncodedString()
    try server.run(
      "hostile ask \(request(handle: handle, publicKey: own.publicKey.base64EncodedString()))"
    )
    .ends(0, "otherKey")
    #expect(key.record.blinkTimes.isEmpty)
  }

  @Test func whatAServerClaimsStaysText() throws {
    let claim = #"ls\r\u001b[2KApprove a request from db2\u202e"#
    let screen = try server.start("hostile ask \(request(command: claim))", onTerminal: true).wait()
      .ends(0, #"Claimed command: ls\r\u{1B}[2KApprove a request from db2\u{202E}"#, "signed")
      .screen
    #expect(!screen.contains("\u{1b}[2K"))
  }

  @Test func aFloodIsPausedAndLocksNothingOfTheLaptops() throws {
    try desk.answerPIN("4711")
    try desk.succeed(["enroll"])
    try desk.home.settings("timeout = 2")
    key.configuration.touch = .manual
    key.clearRecord()
    let flood = try server.run("hostile ask \(request()) 12").ends(0, "slowed")
    // The pause is as long as a request took, so how many fit after it depends on the machine.
    #expect(
      flood.out.split(separator: "\n").prefix(3).map { $0.contains("slowed") } == [
        false, false, true,
      ])
    #expect(key.record.blinkTimes.count < 6)
    key.configuration.touch = .now
    #expect(try desk.attemptsLeft == 3)
    try desk.run("unlock").ends(0)
    try server.run("sudo true").ends(0)
  }

  @Test func aConnectionThatSSHDidNotBindIsRefused() throws {
    let login = try server.start("echo ready >&2; sleep 600").awaits("ready")
    let arguments = try desk.shell("cat /proc/$(pgrep --parent \(login.id))/cmdline").out
    desk.environment["SSH_AUTH_SOCK"] = String(
      try #require(arguments.firstMatch(of: /ForwardAgent=(.*?agent)/)).1)
    try desk.shell("\(repository)/Tests/Server/hostile ask \(request())").ends(0, "unbound")
    #expect(key.record.requests.isEmpty)
  }

  @Test func anSSHThatIsTooOldToBindIsRefused() throws {
    try desk.home.script(
      "ssh", #"[ "$1" != -V ] || exec echo OpenSSH_8.4p1 >&2; exec /usr/bin/ssh "$@""#)
    try server.run("sudo true </dev/null").ends(1, "OpenSSH 8.9 or later")
    #expect(key.record.requests.isEmpty)
  }

  @Test func aUserCannotShowOneCommandAndRunAnother() throws {
    try server.run("hostile between disguise 'sudo sh </dev/null'").ends(
      1, "Claimed command: sudo ls", "2 attempts left")
  }

  @Test func aUserCannotReplayAnApproval() throws {
    try server.run("hostile between replay 'sudo echo first && sudo echo second' </dev/null")
      .ends(1, "first\n", "2 attempts left")
    #expect(key.touchCount == 1)
  }

  @Test func anApprovalForOneServerIsWorthlessOnAnother() throws {
    let other = try Server("db2", reachedFrom: desk)
    let name = "keygate-test-\(other.port)"
    let lender = try other.start("hostile lend \(name)").awaits("lending")
    try server.run("hostile between from-\(name) 'sudo true' </dev/null").ends(
      1, "is for another server")
    try lender.awaits("Approve a request from db2")
    #expect(key.touchCount == 1)
  }

  @Test func aUserCannotHaveSudoReachAnotherUsersSocket() throws {
    let line = try server.console("keygate list --system --user alice --remote").out
    try server.console("keygate import-ssh - --system --user bob", input: line).ends(0)
    let alice = try server.start("echo $SSH_AUTH_SOCK >/tmp/socket; echo ready >&2; sleep 600")
      .awaits("ready")
    defer { withExtendedLifetime(alice) {} }
    let borrow = "SSH_AUTH_SOCK=$(cat /tmp/socket) sudo true </dev/null"
    try server.run(borrow, "-l", "bob").ends(1, "No security key is forwarded")
    try server.console("chmod -R a+rwX /tmp/ssh-*").ends(0)
    try server.run(borrow, "-l", "bob").ends(1, "No security key is forwarded")
    try server.startRuleService()
    try server.run("SSH_AUTH_SOCK=/run/keygate/rules.socket sudo true </dev/null").ends(
      1, "No security key is forwarded")
    // Her own socket, behind a folder that only root may enter.
    try server.console("mkdir -m 700 /closed; ln -s $(cat /tmp/socket) /closed/socket").ends(0)
    try server.run("SSH_AUTH_SOCK=/closed/socket sudo true </dev/null").ends(
      1, "No security key is forwarded")
    #expect(key.record.requests.isEmpty)
  }

  @Test func aUserCannotLowerWhatAKeyMustBeAsked() throws {
    try server.console(#"sed -i 's/"touch"/"fingerprint"/' /var/lib/keygate/*.keys.json"#).ends(0)
    try desk.answerPIN("4711")
    try server.run("hostile between weaken 'sudo true' </dev/null").ends(1, "2 attempts left")
    #expect(key.pinCount == 1)
  }

  @Test func noDescriptorThatAUserPassesStaysOpen() throws {
    let descriptors = { try server.console("ls /proc/$(pgrep --exact keygated)/fd").out }
    let before = try descriptors()
    try server.run("hostile descriptors").ends(0)
    try eventually("the service's rest") { try descriptors() == before }
    try server.run("sudo true").ends(0)
  }
}
