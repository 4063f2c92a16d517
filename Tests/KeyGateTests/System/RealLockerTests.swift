import KeyGateOS
import KeyGateSimulator
import KeyGateTestSupport
import Testing

/// Debian's swaylock, i3lock and xsecurelock, each on a display of its own.
@Suite(
  .timeLimited, .needsDesk, .needsPAMModule,
  .needs("i3lock", "xsecurelock", "Xvfb", "xdotool", "swaylock", "sway", "wtype", "nsenter", "perl")
)
struct RealLockerTests {
  static let lockers = ["swaylock", "i3lock", "xsecurelock"]

  let machine: PamMachine
  var key: VirtualKey { machine.key }

  init() throws {
    machine = try PamMachine()
    try machine.write([
      "common-auth": "auth required pam_unix.so nodelay",
      "common-account": "account required pam_permit.so",
      "login": "@include common-auth", "swaylock": "auth include login",
      "i3lock": "auth include login",
    ])
  }

  /// Locks the screen, and types each text and Enter. It ends with status 0 once the locker opens.
  private func lock(_ locker: String, typing texts: String...) throws -> Child {
    let words = ([locker] + texts).map(\.shellQuoted).joined(separator: " ")
    return try machine.start("\(repository)/Tests/Lockers/lock-and-type \(words)")
  }

  @Test(arguments: lockers, ["touch", "verify"])
  func thePasswordOpensItAndTheKeyHearsNothing(locker: String, policy: String) throws {
    try machine.enable("\(locker) --passwordless --policy \(policy)").ends(0, "at once")
    try lock(locker, typing: PamMachine.password).wait().ends(0)
    #expect(key.record.commands.isEmpty)
  }

  @Test(arguments: lockers) func oneEnterAndATouchOpenIt(locker: String) throws {
    try machine.enable("\(locker) --passwordless --policy touch").ends(0, "press Enter")
    try lock(locker, typing: "").wait().ends(0)
    #expect(key.touchCount == 1 && key.pinCount == 0)
  }

  @Test(arguments: lockers) func onlyTheMarkedTextIsSentAsThePIN(locker: String) throws {
    try machine.enable("\(locker) --passwordless").ends(0, "pin:1234")
    try lock(locker, typing: "9999", "pin:4711").wait().ends(0)
    #expect(key.touchCount == 1 && key.pinCount == 1)
  }

  @Test func aSecondFactorTakesThePasswordAndATouch() throws {
    try machine.enable("swaylock").ends(0, "then touch the key")
    try lock("swaylock", typing: PamMachine.password).wait().ends(0)
    #expect(key.touchCount == 1)
  }

  @Test(arguments: [(PamMachine.password, 0), ("4711", 1)])
  func theLineOfAnEarlierKeyGateStillTakesEitherText(text: String, pins: Int) throws {
    try machine.write([
      "i3lock":
        "auth sufficient pam_keygate.so policy=verify # managed by keygate\nauth include login"
    ])
    try lock("i3lock", typing: text).wait().ends(0)
    #expect(key.pinCount == pins && key.touchCount == pins)
  }
}
