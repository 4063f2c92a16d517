import Glibc
import KeyGate
import KeyGateOS
import KeyGateSimulator
import KeyGateTestSupport
import Testing

@Suite(.timeLimited, .needsDesk) struct QueueTests {
  let desk: Desk
  let key: VirtualKey

  init() throws {
    desk = try Desk()
    key = try desk.enroll()
    try desk.home.settings("queue = yes")
  }

  /// One request blinks, and the others wait behind it in this order.
  private func lineUp(_ names: [String]) throws -> [Child] {
    key.configuration.touch = .manual
    return try names.map { name in
      try desk.start("exec", "--reason", name, "true").awaits(
        name == names[0] ? "Touch" : "waits its turn")
    }
  }

  @Test func requestsAreServedInOrderAndEachIsShownWhenItsTurnComes() throws {
    let names = ["a", "b", "c", "d", "e"]
    for (name, request) in zip(names, try lineUp(names)) {
      if name != "a" { try request.awaits("Reason: \(name)").awaits("Touch") }
      try key.awaitBlink()
      key.touch()
      try request.wait().ends(0)
    }
  }

  @Test(arguments: [SIGKILL, SIGSTOP, SIGINT]) func oneThatDiesOrStopsHoldsUpNobody(signal: Int32)
    throws
  {
    let requests = try lineUp(["a", "b", "c"])
    requests[1].signal(signal)
    try key.awaitBlink()
    key.configuration.touch = .now
    key.touch()
    try requests[2].wait().ends(0)
  }

  @Test func aLockoutIsNotWaitedOut() throws {
    try desk.home.settings("queue = yes\nattempts = 1")
    key.configuration.touch = .decline
    try desk.run("unlock").ends(1)
    try desk.run("unlock").ends(3)
  }

  @Test(.needs("make"), arguments: [UInt16?.some(200), nil])
  func parallelMakePassesOnOneTouch(columns: UInt16?) throws {
    try desk.home.settings("queue = yes\ngrace = 5m")
    try desk.home.write("Makefile", "all: a b c d\na b c d:\n\tkeygate exec touch $@\n")
    key.configuration.touch = .manual
    let make = try desk.launch(["make", "-j4"], columns: columns)
    try eventually("three in the queue") {
      namesInFolder(desk.home[".local/state/keygate/queue"]).count == 3
    }
    try key.awaitBlink()
    key.touch()
    try make.wait().ends(0)
    #expect(key.touchCount == 1 && ["a", "b", "c", "d"].allSatisfy(desk.home.has))
  }

  @Test(.needs("age")) func aLeaseThatCameMeanwhileServesAWaitingRequest() throws {
    try desk.makeVault(["A": "value"])
    key.clearRecord()
    key.configuration.touch = .manual
    let script =
      "keygate unlock --for 1m --secret A & until [ -e go ]; do sleep 0.05; done; keygate secret get A; wait"
    let both = try desk.launch(["sh", "-c", script])
    try key.awaitBlink()
    try desk.home.write("go", "")
    try both.awaits("waits its turn")
    key.touch()
    try both.wait().ends(0, "value")
    #expect(key.touchCount == 1)
  }
}
