import Glibc
import KeyGateSimulator
import KeyGateTestSupport
import Testing

/// The real rule service, with one kind of child taken over.
@Suite(.timeLimited, .needsDesk, .needsRoot, .needs("age")) struct HostileRuleChildTests {
  let machine: RuleMachine
  var key: VirtualKey { machine.key }
  var hasRun: Bool { access(machine.path("/var/home/deploy/ran"), F_OK) == 0 }

  init() throws {
    machine = try RuleMachine()
    try machine.allow(
      "mark", script: "touch /var/home/deploy/ran", arguments: "{word}", "argument word = [a-z]+",
      "policy = touch")
    try machine.asRoot(
      "mount --bind /run/programs/keygate-hostile-child /run/programs/keygate-sandbox")
  }

  private func run(while role: String, _ misdeed: String) throws -> Outcome {
    try machine.asRoot("echo \(role) \(misdeed) >/run/hostile")
    return try machine.run("keygate run mark yes")
  }

  @Test func theStandInRunsTheRuleWhileItIsHonest() throws {
    try run(while: "nobody", "crash").ends(0)
    #expect(hasRun)
    #expect(key.touchCount == 1)
  }

  @Test(arguments: ["reader", "matcher", "asker", "opener"])
  func noChildsWordStartsTheCommand(role: String) throws {
    for misdeed in ["claim-success", "excuse", "crash"] {
      try run(while: role, misdeed).ends(125, "KeyGate's sandbox")
    }
    #expect(!hasRun)
    try machine.awaitRest()
  }

  @Test(arguments: ["forge", "sign-other", "skip-touch"])
  func noFalseSignatureStartsTheCommand(misdeed: String) throws {
    try run(while: "asker", misdeed).ends(125)
    #expect(!hasRun)
  }

  @Test func aMaskerThatHasGoneStopsTheCommandFromStarting() throws {
    try run(while: "masker", "crash").ends(125, "KeyGate's sandbox")
    #expect(!hasRun)
  }

  /// The masker has its channel, four pipes and a signal. The opener needs files to run age.
  @Test(arguments: [
    ("reader", 1, ""), ("asker", 1, ""), ("matcher", 1, "fork"), ("masker", 6, ""),
    ("opener", 1, "read fork run"),
  ])
  func eachHasOnlyWhatItsWorkTakes(role: String, descriptors: Int, abilities: String) throws {
    try run(while: role, "explore").ends(
      125, "user=keygate-sandbox groups=[] capabilities=0 no_new_privs=1",
      "descriptors=\(descriptors) variables=1 can=[\(abilities)]")
  }
}
