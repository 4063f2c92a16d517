import Foundation
import KeyGateOS
import KeyGatePAMService
import KeyGateSimulator
import KeyGateTestSupport
import Testing

@Suite(.timeLimited) struct PamServiceTests {
  private let rig: PamRig

  init() throws { rig = try PamRig() }

  @Test func aTouchIsCuedGrantedAndLogged() throws {
    let module = try rig.ask(service: "login")
    #expect(try module.verdict() == .granted)
    #expect(module.shown == ["Touch your security key for login."])
    #expect(rig.log.last?.hasPrefix("user=root service=login verdict=granted peer_uid=0") == true)
  }

  @Test func wrongPINsShowTheAttemptsLeftAndThenLockOut() throws {
    for left in ["2 attempts left.", "1 attempt left.", "Locked for 0"] {
      let module = try rig.ask(policy: 2)
      #expect(try module.verdict(pin: "0000") == .denied)
      #expect(module.shown.last?.contains(left) == true)
    }
    rig.key.clearRecord()
    #expect(try rig.ask().verdict() == .lockedOut)
    #expect(rig.key.record.requests.isEmpty)
  }

  @Test func theRightPINIsGranted() throws {
    #expect(try rig.ask(policy: 2).verdict(pin: "1234") == .granted)
    #expect(rig.key.pinCount == 1)
  }

  @Test(arguments: ["", "123", "12\u{0}34", "1234\u{0}5"]) func noPINIsNoPass(pin: String) throws {
    #expect(try rig.ask(policy: 2).verdict(pin: pin) == .denied)
    #expect(rig.key.pinCount == 0 && rig.key.touchCount == 0)
  }

  @Test(arguments: [VirtualKey.Lie.noPresenceFlag, .noVerificationFlag, .badSignature])
  func aSignatureThatLacksAFlagIsDenied(lie: VirtualKey.Lie) throws {
    rig.key.configuration.lie = lie
    #expect(try rig.ask(policy: lie == .noVerificationFlag ? 2 : 1).verdict(pin: "1234") == .denied)
  }

  @Test func theKeysLastTwoTriesAreNeverSpent() throws {
    rig.key.pinTriesLeft = 2
    #expect(try rig.ask(policy: 2).verdict(pin: "1234") == .unavailable)
    #expect(rig.key.pinCount == 0)
  }

  @Test func aLockerThatCannotTellPromptsApartIsAskedForAPINOnlyByItsOwnLine() throws {
    try rig.home.settings("policy = verify")
    #expect(try rig.ask(service: "swaylock").verdict(pin: "password") == .unavailable)
    #expect(rig.key.pinCount == 0)
    #expect(try rig.ask(service: "swaylock", policy: 2).verdict(pin: "1234") == .granted)
  }

  @Test func aTimeoutCostsNoAttempt() throws {
    rig.key.configuration.touch = .timeOut
    #expect(try rig.ask().verdict() == .timedOut)
    #expect(try rig.engine.attempts.status().remaining == 3)
  }

  @Test func withNoKeyOrARemoteLoginItStepsAside() throws {
    #expect(try rig.ask(isRemote: true).verdict() == .unavailable)
    #expect(rig.key.record.requests.isEmpty)
    rig.key.unplug()
    let module = try rig.ask()
    #expect(try module.verdict() == .unavailable)
    #expect(module.shown == ["No security key is attached."])
  }

  @Test func aRemoteSessionIsRefusedThoughTheModuleCallsItLocal() throws {
    let remote = try PamRig(isRemoteSession: true)
    #expect(try remote.ask().verdict() == .unavailable)
    #expect(remote.key.record.requests.isEmpty)
  }

  @Test func aSecondRequestIsRefusedAndHangingUpStopsTheBlinking() throws {
    rig.key.configuration.touch = .manual
    let first = try rig.ask()
    try rig.key.awaitBlink()
    #expect(try rig.ask().verdict() == .unavailable)
    first.hangUp()
    try rig.key.awaitCancel()
  }

  @Test func onlyRootMayAskAboutAnotherUser() throws {
    #expect(try rig.ask(peer: 65534).verdict() == .forbidden)
    #expect(try rig.ask(user: "no-such-user", peer: 65534).verdict() == .forbidden)
    #expect(rig.key.record.requests.isEmpty)
  }

  @Test(arguments: ["../root", "root/", "root\n", "0", "root verdict=granted"])
  func aNameIsNeverAPath(name: String) throws {
    #expect(try rig.ask(user: name).verdict() == .unknownUser)
    #expect(rig.log.last?.hasPrefix("user=? service=sudo verdict=unknownUser") == true)
  }

  @Test func anUnprivilegedPeerPutsNoNameOfItsChoiceInTheLogAndCannotFloodIt() throws {
    let claim = [0, 0, 0, 0] + [0, 0, 0xff, 0xfe] + Array("hunter2\0sudo".utf8)
    unlink(rig.engine.locations.keys.path)
    for (peer, verdict) in [(65534, PamVerdict.notEnrolled), (65533, .forbidden)] {
      let module = try rig.connect(
        sending: Frame(.accountRequest, payload: claim).bytes, peer: uid_t(peer))
      #expect(try module.verdict() == verdict)
    }
    for _ in 1...100 { _ = try rig.ask(user: "hunter2", peer: 65534).verdict() }
    #expect(rig.log.count < 30 && !rig.log.joined().contains("hunter2"))
    _ = try rig.ask().verdict()
    #expect(rig.log.last?.hasPrefix("user=root") == true)
  }

  @Test(.needsDesk, .needsRoot) func norCanItFloodTheLogThroughASetuidProgram() throws {
    let desk = try Desk()
    let sudo = try desk.launch(["setpriv", "--ruid", "65534", "sleep", "600"])
    try eventually("the change of user") { ProcessStatus(of: sudo.id)?.name == "sleep" }
    rig.key.unplug()
    for _ in 1...100 { _ = try rig.ask(process: sudo.id).verdict() }
    // A minute may have ended on the way.
    #expect((21...42).contains(rig.log.count))
  }

  @Test func aServiceNameCannotForgeALogLine() throws {
    _ = try rig.ask(service: "a\" verdict=x\n\u{1b}").verdict()
    #expect(rig.log.last?.hasPrefix(#"user=root service="a\" verdict=x\n\u{1B}" verdict="#) == true)
  }

  @Test func onlyAnAbsentFileInASoundStoreMeansNotEnrolled() throws {
    let keys = rig.engine.locations.keys
    try rig.home.write(Home.keys, "")
    #expect(try rig.ask().verdict() == .unavailable)
    unlink(keys.path)
    try rig.home.settings("nonsense")
    #expect(try rig.ask(isRemote: true).verdict() == .notEnrolled)
    try FileManager.default.removeItem(atPath: keys.folder.path)
    #expect(try rig.ask().verdict() == .unavailable)
  }

  @Test(arguments: [
    [], [1, 1], [1, 1, 0, 9, 0], [1, 1, 255, 255], [1, 7, 0, 1, 1], Array("GET /".utf8),
  ])
  func slowOversizedAndGarbledPeersAreDropped(bytes: [UInt8]) throws {
    let impatient = try PamRig(patience: .milliseconds(100))
    let module = try impatient.connect(sending: bytes)
    #expect(try module.verdict() == nil)
    #expect(impatient.log.last?.hasPrefix("dropped a peer") == true)
  }

  @Test func oneUsersConnectionsLeaveRoomForOthers() throws {
    let hoard = try (0..<PamJudge.limits.perUser).map { _ in try rig.connect(peer: 65534) }
    #expect(try rig.connect(peer: 65534).verdict() == nil)
    #expect(try rig.ask().verdict() == .granted)
    for module in hoard { module.hangUp() }
    try eventually("room again") { try rig.ask(peer: 65534).verdict() == .forbidden }
  }
}
