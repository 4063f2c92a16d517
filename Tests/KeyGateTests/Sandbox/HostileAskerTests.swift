import KeyGateSimulator
import KeyGateTestSupport
import Testing

/// The real keygated and module, with an asker that has been taken over. The key is in, and touched.
@Suite(.timeLimited, .needsDesk, .needsPAMModule, .needs("pamtester", "nsenter", "perl"))
struct HostileAskerTests {
  let machine: PamMachine
  var key: VirtualKey { machine.key }

  init() throws {
    machine = try PamMachine(isHostile: true)
    try machine.write([
      "touch": "auth required pam_keygate.so policy=touch timeout=1",
      "verify": "auth required pam_keygate.so policy=verify timeout=1",
      "optional": "auth required pam_keygate.so policy=touch timeout=1 nouserok",
    ])
  }

  private func authenticate(_ service: String, whileAsker misdeed: String) throws -> Outcome {
    try machine.run("echo asker \(misdeed) >/run/hostile").ends(0)
    return try machine.authenticate(service, typing: "4711")
  }

  private func approvalsInTheLog() throws -> Int {
    let entries = try machine.run("keygate log --system --json").ends(0).json.entries ?? []
    return entries.count { $0.event == "approved" && $0.action == "pam" }
  }

  @Test func theStandInPassesWhileItIsHonest() throws {
    try machine.run("echo masker crash >/run/hostile").ends(0)
    try machine.authenticate("verify", typing: "4711").ends(0)
    #expect(try approvalsInTheLog() == 1)
  }

  @Test(arguments: ["claim-success", "excuse", "crash"])
  func nothingPassesWithoutASignature(misdeed: String) throws {
    for service in ["touch", "optional"] { try authenticate(service, whileAsker: misdeed).ends(1) }
    #expect(try approvalsInTheLog() == 0)
  }

  @Test(arguments: ["forge", "sign-other", "skip-touch"])
  func noFalseSignaturePasses(misdeed: String) throws {
    for service in ["touch", "optional"] {
      try authenticate(service, whileAsker: misdeed).ends(1, "did not verify")
    }
    #expect(try approvalsInTheLog() == 0)
  }

  @Test func aTouchDoesNotPassForAPIN() throws {
    try authenticate("verify", whileAsker: "skip-pin").ends(1, "did not verify")
    #expect(key.touchCount == 1)
    // The same answer is a true one where a touch is all that is asked for.
    try authenticate("touch", whileAsker: "skip-pin").ends(0)
  }

  @Test func oneThatSaysNothingIsEnded() throws {
    try authenticate("optional", whileAsker: "stay-silent").ends(1)
    try eventually("the child's end") {
      try machine.run("grep -qs '^Uid:.61099' /proc/[0-9]*/status").status != 0
    }
  }

  @Test func itIsHandedNoDeviceButAKey() throws {
    try authenticate("touch", whileAsker: "open-other-device").ends(1, "No such device")
  }

  @Test func aPINThatItMayHaveSentCostsAnAttempt() throws {
    for _ in 0..<3 { try authenticate("verify", whileAsker: "vanish-with-pin").ends(1) }
    try machine.run("echo masker crash >/run/hostile").ends(0)
    try machine.authenticate("verify", typing: "4711").ends(1, "too many failed attempts")
    #expect(key.pinCount == 0)
  }

  @Test func itHasItsChannelAndNothingElse() throws {
    try authenticate("touch", whileAsker: "explore").ends(
      1,
      "user=keygate-sandbox groups=[] capabilities=0 no_new_privs=1 descriptors=1 variables=1 can=[]"
    )
  }
}
