import FoundationEssentials
import KeyGateOS
import KeyGateProjects
import KeyGateProof
import KeyGateSimulator
import KeyGateTestSupport
import KeyGateVault
import Testing

@testable import KeyGateKeys

/// What is shown is what is signed, and a reason never takes its place.
@Suite(.timeLimited, .needsDesk, .needs("age", "sha256sum")) struct ShownAndSignedTests {
  private static let reason = "Just checking the key"
  let desk: Desk

  init() throws {
    desk = try Desk()
    try desk.enroll()
    try desk.makeVault(["prod/DB": "x"])
    try desk.home.write(".env", "A=1\nB=2\n")
  }

  @Test(arguments: [
    ("secret remove prod/DB", "remove_secrets", #"Remove the secret "prod/DB""#),
    ("secret set prod/DB", "store_secrets", #"Store the secret "prod/DB""#),
    ("secret get prod/DB", "read_secrets", "Secrets: prod/DB"),
    ("secret import .env", "store_secrets", "Names: A, B"),
    ("secret list", "list_secrets", "List the secrets"),
    ("secret new-recovery", "renew_recovery_key", "Replace the recovery key"),
    ("unlock", "unlock", "Unlock"),
  ])
  func theActionIsShownAndLoggedBesideTheReason(command: String, action: String, shown: String)
    throws
  {
    let outcome = try desk.shell("printf y | keygate \(command) --reason '\(Self.reason)'")
    outcome.ends(0, shown, "Reason: \(Self.reason)")
    let entry = try #require(try desk.run("log", "--json", "--verify").ends(0).json.entries?.last)
    #expect(entry.verdict == "verified" && entry.action == action && entry.reason == Self.reason)
    #expect(outcome.err.contains(try #require(entry.summary)))
  }

  @Test(arguments: [
    ("remove_secrets", "unlock"), ("Remove the secret", "Unlock"), (#"["prod/DB"]"#, "[]"),
    (reason, "Removing it"),
  ])
  func aRemovalCannotBeRewrittenInTheLog(old: String, new: String) throws {
    try desk.succeed(["secret", "remove", "prod/DB", "--reason", Self.reason])
    try desk.run("log", "--verify").ends(0, #"Remove the secret "prod/DB" for the reason "Just"#)
    try desk.home.write(Home.log, desk.home.read(Home.log).replacing(old, with: new))
    try desk.run("log", "--verify").ends(1, "this entry was edited")
  }

  @Test func aRecoveryNamesTheKeysThatItDrops() throws {
    try desk.succeed(["reset", "--yes"])
    try desk.succeed(["enroll", "--name", "new"])
    try desk.run("secret", "recover", "recovery.txt").ends(
      0, "and drop 1 key", "To be dropped: main")
    try desk.run("log", "--verify", "--json").ends(0, #""changes":["main"]"#)
  }

  @Test func allOfALongCommandIsSignedByItsHash() throws {
    let word = String(repeating: "x", count: 5000) + "END"
    try desk.succeed(["exec", "/usr/bin/true", word])
    let entry = try #require(try desk.run("log", "--json", "--verify").ends(0).json.entries?.last)
    let hash = try desk.shell("printf %s '/usr/bin/true \(word)' | sha256sum").out.prefix(64)
    #expect(entry.command?.contains("END") == false && entry.commandHash == String(hash))

    try desk.home.write(Home.log, desk.home.read(Home.log).replacing(hash, with: hash.reversed()))
    try desk.run("log", "--verify").ends(1, "this entry was edited")
  }
}

@Suite(.timeLimited) struct ChallengeTests {
  private func challenge(_ action: Action, reason: String? = nil) throws -> Challenge {
    let requester = Requester(process: 7, chain: ["sh (pid 7)", "init (pid 1)"], folder: [0x2f])
    return try Challenge(
      Request(action, reason: reason, policy: .verify, requester: requester),
      nonce: Data([1, 2, 3]),
      time: 99, log: LogPosition(head: "ab", isNearRotation: false, refusalsHead: ""))
  }

  @Test func theSignedBytesAreAsDocumented() throws {
    let bytes = try challenge(.run(command: "ls é", secrets: ["A"]), reason: "why").clientData
    #expect(
      String(decoding: bytes, as: UTF8.self)
        == "17:keygate-request-2,4:AQID,2:99,6:verify,3:run,13:Run a command,1:/,"
        + "23:sh (pid 7)\ninit (pid 1),4:+why,6:+ls é,0:,0:,3:+ab,6:+false,1:+,1:1,1:A,")
  }

  @Test func noTwoActionsShareTheirBytes() throws {
    let long = String(repeating: "x", count: 5000)
    let many = (0..<300).map { "N\($0)" }
    let actions: [Action] = [
      .unlock, .pam(service: "Unlock"), .pam(service: "sudo"), .readSecrets(["A"]),
      .readSecrets(["A", "B"]),
      .storeSecret("A"), .removeSecret("A"), .removeKey("A"), .enrollKey(named: "A"),
      .enrollKey(named: nil),
      .run(command: "", secrets: []), .run(command: "", secrets: ["A"]),
      .run(command: "A", secrets: []),
      .run(command: long + "a", secrets: []), .run(command: long + "b", secrets: []),
      .importSecrets(many + ["A"], from: "f"), .importSecrets(many + ["B"], from: "f"),
      .listSecrets,
      .createVault, .addKeyToVault, .recoverVault(dropping: []), .recoverVault(dropping: ["A"]),
      .renewRecoveryKey, .importKeys(["A"]),
    ]
    #expect(try Set(actions.map { try challenge($0).clientData }).count == actions.count)
  }
}
