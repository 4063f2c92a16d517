import Glibc
import KeyGateOS
import KeyGateSimulator
import KeyGateTestSupport
import Testing

@Suite(.timeLimited, .needsDesk) struct DeskTroubleTests {
  @Test(arguments: ["touch", "verify"]) func otherKeysDelayNothingAndGetNoPIN(policy: String) throws
  {
    let desk = try Desk()
    let others = try [
      desk.plug { $0.pin = "9999" },
      desk.plug {
        $0.kind = .ctap20
        $0.pin = "9999"
      },
      desk.plug { $0.responsiveness = .hung },
      desk.plug { $0.responsiveness = .hangs(at: .getAssertion) },
      desk.plug {
        $0.rewriteReply = { request, reply in request.command == .getAssertion ? [0, 0xa0] : reply }
      },
    ]
    for key in others { key.unplug() }
    let key = try desk.enroll { $0.pin = "1234" }
    for key in others { key.replug() }
    key.configuration.touch = .after(.milliseconds(200))
    // Waiting for a hung key would outlast the timeout.
    try desk.run("unlock", "--policy", policy, "--timeout", "2").ends(0)
    #expect(others.allSatisfy { $0.pinCount == 0 && $0.touchCount == 0 })
    #expect(try desk.run("status", "--json").ends(0).json.attemptsRemaining == 3)
  }

  @Test func aKeyPluggedInAfterThePromptIsNoticed() throws {
    let desk = try Desk()
    let key = try desk.enroll()
    for start in [{ try desk.onTerminal("unlock") }, { try desk.start("unlock", "--wait") }] {
      key.unplug()
      let unlock = try start().awaits("Plug in your security key")
      let stranger = try desk.plug()
      try unlock.awaits("not enrolled")
      key.replug()
      try unlock.wait().ends(0)
      stranger.unplug()
    }
  }

  @Test func aKeyPulledOutMidTouchIsSaidAndAReplugResumes() throws {
    let desk = try Desk()
    let key = try desk.enroll()
    key.configuration.touch = .manual
    let plain = try desk.start("unlock")
    try key.awaitBlink()
    key.unplug()
    try plain.wait().ends(4, "was unplugged")
    #expect(try desk.attemptsLeft == 3)

    key.replug()
    let patient = try desk.onTerminal("unlock")
    try key.awaitBlink()
    key.unplug()
    try patient.awaits("was unplugged")
    key.replug()
    try eventually("a touch") { key.touch() }
    try patient.wait().ends(0)
  }

  @Test(arguments: [SIGINT, SIGTERM, SIGHUP], [VirtualKey.Kind.ctap21, .u2f])
  func aSignalStopsTheKeyAndEndsTheProcess(signal: Int32, kind: VirtualKey.Kind) throws {
    let desk = try Desk()
    let key = try desk.enroll { $0.kind = kind }
    key.configuration.touch = .manual
    let unlock = try desk.start("unlock")
    try key.awaitBlink()
    unlock.signal(signal)
    try unlock.wait().ends(-signal)
    try key.awaitCancel()
    #expect(try desk.attemptsLeft == 3)
  }

  @Test(.needs("bash"), arguments: [("touch", "Touch"), ("verify", "PIN for")])
  func ctrlZCancelsAndGivesTheTerminalBack(policy: String, prompt: String) throws {
    let desk = try Desk()
    let key = try desk.enroll { $0.pin = "1234" }
    key.configuration.touch = .manual
    let script = "set -m; keygate unlock --policy \(policy); echo stopped >/dev/tty; read line; fg"
    let shell = try desk.launch(
      ["bash", "-c", "exec 2>/dev/tty; exec bash -c '\(script)'"], columns: 80)
    try shell.awaits(prompt).type("\u{1a}").awaits("stopped")
    try key.awaitDark()
    #expect(shell.echoes)
    try desk.run("status").ends(0)
    try shell.type("meant for the shell\n").wait().ends(1, "cancelled")
    #expect(try key.pinCount == 0 && desk.attemptsLeft == 3)
  }

  @Test func aKeyThatAnotherProgramHoldsIsBusy() throws {
    let desk = try Desk()
    let key = try desk.enroll()
    var holder: Descriptor? = try Descriptor(
      open(desk.ports.node(of: key)!.ptyPath, O_RDWR | O_NOCTTY | O_CLOEXEC))
    #expect(try holder?.tryLock() == true)
    try desk.run("unlock").ends(4, "busy")
    let patient = try desk.start("unlock", "--wait").awaits("busy")
    holder = nil
    try patient.wait().ends(0)
    key.configuration.responsiveness = .busy
    try desk.run("unlock").ends(4, "busy")
  }

  @Test(.needs("setpriv")) func noPermissionIsNotNoKey() throws {
    let desk = try Desk()
    let key = try desk.enroll()
    chmod(desk.ports.node(of: key)!.ptyPath, 0)
    try desk.runUnprivileged("unlock").ends(
      4, "no permission to open /dev/hidraw0", "usermod -aG keygate")
    try desk.runUnprivileged("doctor").ends(1, "no permission", "fix:")
  }

  @Test func aSecondRequestIsToldWhoHoldsTheKeyOrQueues() throws {
    let desk = try Desk()
    let key = try desk.enroll()
    key.configuration.touch = .manual
    let first = try desk.start("unlock", "--reason", "the first")
    try key.awaitBlink()
    try desk.run("unlock").ends(4, "Another request", "the first")
    try desk.run("status").ends(4, "Another request")
    let queued = try desk.start("unlock", "--wait").awaits("Another request")
    key.touch()
    try first.wait().ends(0)
    try eventually("a second touch") { key.touch() }
    try queued.wait().ends(0)
    #expect(key.touchCount == 2)
  }

  @Test(.needs("unshare")) func keysSurviveANewHostNameAndANewHome() throws {
    let desk = try Desk()
    try desk.enroll()
    let moved =
      "cp -r .local/share moved && HOME=/nowhere XDG_DATA_HOME=$PWD/moved XDG_STATE_HOME=$PWD/new"
    try desk.shell("\(moved) unshare -Uru sh -c 'hostname elsewhere && keygate unlock'").ends(0)
  }

  @Test func sixtyFourKeysTakeOneTouchWithinAKeysLimits() throws {
    let desk = try Desk()
    let first = try desk.enroll("first")
    let last = try desk.enroll("last")
    try desk.addAbsentKeys(62)
    try desk.run("enroll").ends(1, "64 keys are enrolled")
    first.unplug()
    last.clearRecord()
    try desk.run("unlock").ends(0)
    #expect(last.record.requests.count == 3)

    last.unplug()
    first.replug()
    let limits: [(count: Int?, size: Int?, advertised: Bool)] = [
      (8, 1200, true), (2, 1200, true), (1, 400, false), (64, 600, true),
    ]
    for kind in VirtualKey.Kind.allCases {
      for limit in limits {
        try desk.home.write(
          Home.state, #"{"version":1,"attempts":{"failures":0,"graceEpoch":0},"uses":[]}"#)
        first.configuration.kind = kind
        first.configuration.limits.maxCredentialCountInList = limit.count
        first.configuration.limits.maxMsgSize = limit.size
        first.configuration.limits.areAdvertised = limit.advertised
        first.clearRecord()
        try desk.run("unlock").ends(0, "\"first\"")
        #expect(first.touchCount == 1)
      }
    }
  }
}
