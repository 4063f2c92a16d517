import KeyGateTestSupport
import Testing

/// What a laptop and a server stored for approvals through SSH. The files never change.
@Suite(.timeLimited, .needsDesk) struct RemoteFixtureTests {
  @Test(arguments: [("laptop", 3), ("server", 4)])
  func eachSignatureStillVerifies(machine: String, approvals: Int) throws {
    let desk = try Desk()
    let folder = "Tests/KeyGateTests/Fixtures/format-2/\(machine)"
    // Only the system store has an owner.
    try desk.home.write(
      Home.keys, repositoryFile("\(folder)/keys.json").replacing(/"owner" : "alice",/, with: ""))
    try desk.home.write(Home.log, repositoryFile("\(folder)/log.jsonl"))
    try desk.run("log", "--verify").ends(0, "\(approvals) approvals verified, 0 not")
  }
}
