import FoundationEssentials
import Glibc
import KeyGateAgent
import KeyGateKeys
import KeyGateMessages
import KeyGateOS
import KeyGateOpenSSH
import KeyGateProof
import KeyGateSimulator
import KeyGateTestSupport
import Testing

@Suite(.timeLimited, .needsDesk, .needs("ssh", "git"))
struct SSHPINTests {
  private func ready(enrolled: Bool = true) throws -> SSHDesk {
    let ssh = try SSHDesk(enrolled: enrolled)
    try ssh.home.settings("remember-pin = 1h")
    try ssh.makeKey(".ssh/id", "-t ed25519-sk -O verify-required")
    try ssh.startAgent()
    return ssh
  }

  /// A key that is not enrolled cannot prove whose it is, so a touch picks it before its PIN is sent.
  @Test(.needsRoot, arguments: [(true, 6), (false, 7)])
  func aLoginAndARebaseOfFiveTakeOnePIN(enrolled: Bool, touches: Int) throws {
    let ssh = try ready(enrolled: enrolled)
    try ssh.startServer("db1")
    try ssh.makeRepository()
    try ssh.desk.shell(
      """
      cd repo
      for n in 1 2 3 4 5; do echo $n >$n; git add $n; git commit -q --no-gpg-sign -m $n; done
      ssh db1 true && git rebase -q --force-rebase --root
      """, touches: touches, of: ssh.key)
    #expect(try ssh.pinsAsked == 1)
    #expect(
      try ssh.require("git -C repo log --format=%G?").out == String(repeating: "G\n", count: 5))
    try ssh.desk.run("log", "--verify").ends(0, "(remembered PIN)")
    try ssh.desk.run("status").ends(enrolled ? 0 : 5, ": remembered")
    try ssh.require("keygate lock; ssh db1 true")
    #expect(try ssh.pinsAsked == 2)
  }

  @Test(arguments: [false, true]) func onePINServesSSHAndKeyGateAlike(sshFirst: Bool) throws {
    let ssh = try ready()
    let steps = [SSHDesk.signing(), "keygate unlock --policy verify"]
    for step in sshFirst ? steps : steps.reversed() { try ssh.require(step) }
    #expect(try ssh.pinsAsked == 1 && ssh.key.touchCount == 2)
    try ssh.desk.run("status").ends(0, "PIN of \"main\": remembered", "SSH")
  }

  @Test func byDefaultEachSignatureTakesThePIN() throws {
    let ssh = try SSHDesk.ready(key: "-t ed25519-sk -O verify-required")
    for _ in 0..<2 { try ssh.require(SSHDesk.signing()) }
    #expect(try ssh.pinsAsked == 2 && ssh.key.touchCount == 2)
  }

  @Test func aFingerStandsForThePIN() throws {
    let ssh = try ready()
    ssh.key.configuration.fingerprint = .match
    try ssh.shell(SSHDesk.signing()).ends(0, "finger")
    #expect(try ssh.pinsAsked == 0)
  }

  @Test func whatPassesSudoOnAServerAlwaysHasItsPINTyped() throws {
    let ssh = try ready()
    try ssh.require(SSHDesk.signing())
    try ssh.shell(SSHDesk.signing(namespace: "keygate-remote-1")).ends(0, "passes sudo")
    #expect(try ssh.pinsAsked == 2)
  }

  @Test func aStrangersKeyGetsNoPINUnlessItIsPicked() throws {
    let ssh = try ready()
    try ssh.require(SSHDesk.signing())
    ssh.key.unplug()
    let stranger = try ssh.desk.plug { $0.pin = "9999" }
    try ssh.shell(SSHDesk.signing()).ends(255, "is not on the attached security key")
    #expect(stranger.record.blinkTimes.isEmpty && stranger.pinCount == 0)
    try ssh.require("rm .local/state/keygate/known-keys.json")
    stranger.configuration.touch = .timeOut
    try ssh.shell(SSHDesk.signing()).ends(255, "Touch the key that you want to use")
    #expect(stranger.pinCount == 0)
  }

  /// Any program of the user's can speak to the agent that holds the PIN.
  @Test func theRememberedPINSignsNothingElseWithAnSSHKey() throws {
    let ssh = try ready()
    try ssh.require(SSHDesk.signing())
    let channel = try #require(ssh.desk.connectToAgent())
    let plug = try #require(try ssh.home.engine().attempts.load().uses.first?.plug)
    let node = KeyNode(path: "/dev/hidraw0", product: "KeyGate Virtual Key", plugID: plug)
    let own = try #require(SSHKeyFile(parsing: ssh.home.bytes(".ssh/id"), name: "").identity)
      .credential
    func signs(_ data: [UInt8], with credential: Credential, salts: [[UInt8]] = []) throws -> Bool {
      struct Fields: Encodable {
        let node: KeyNode, clientData: Data, credentials: [Credential], salts: [[UInt8]]
      }
      let fields = Fields(
        node: node, clientData: Data(data), credentials: [credential], salts: salts)
      try channel.send(["sign": ["_0": fields]])
      if case .nothing = try channel.receive(AgentReply.self, by: nil).message { return false }
      return true
    }
    func message(_ namespace: String) -> [UInt8] {
      let fields = [namespace, "", "sha256", String(repeating: "x", count: 32)]
      return Array("SSHSIG".utf8) + fields.flatMap(\.sshString)
    }
    func credential(for party: String) -> Credential {
      Credential(
        id: own.id, relyingParty: party, algorithm: own.algorithm, publicKey: own.publicKey)
    }
    ssh.clear()
    #expect(try !signs(Array("17:keygate-request-2,".utf8), with: own))
    #expect(try !signs(message("keygate-remote-1"), with: own))
    #expect(try !signs(message("git"), with: own, salts: [Array(repeating: 0, count: 32)]))
    for party in ["example.com", "keygate:system", "keygate:remote", "keygate:user"] {
      #expect(try !signs(message("git"), with: credential(for: party)))
    }
    #expect(try ssh.key.pinCount == 0 && signs(message("git"), with: own))
  }

  @Test func pullingTheKeyOutStillLocksAfterItSignedForSSH() throws {
    let ssh = try SSHDesk.ready()
    try ssh.home.settings("lock-on-removal = yes")
    try ssh.require("keygate unlock && " + SSHDesk.signing())
    try ssh.require("keygate rename main blue")
    try eventually("the watch") { try ssh.desk.run("status", "--json").json.watchedKey == "blue" }
  }
}
