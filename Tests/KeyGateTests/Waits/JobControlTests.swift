import Glibc
import KeyGate
import KeyGateOS
import KeyGateSimulator
import KeyGateTestSupport
import Synchronization
import Testing

/// Requests that share a terminal with other jobs.
@Suite(.timeLimited, .needsDesk) struct JobControlTests {
  let desk: Desk
  let key: VirtualKey

  init() throws {
    desk = try Desk()
    key = try desk.enroll { $0.pin = "1234" }
  }

  private func interactive(_ shell: String) throws -> Child {
    try desk.launch(["sh", "-c", "exec \(shell) -i >/dev/tty 2>&1"], columns: 200)
  }

  @Test(
    .needs("bash", "zsh"), arguments: ["bash --norc", "zsh -f"],
    [
      "/bin/cat <(sleep 0.2; keygate unlock --policy verify)",
      "keygate unlock --policy verify & wait",
    ])
  func aJobInTheBackgroundRefusesBeforeItPrompts(shell: String, command: String) throws {
    desk.environment["KEYGATE_ASKPASS"] = nil
    let terminal = try interactive(shell).type("\(command); echo end''ed\n")
    try terminal.awaits("not the terminal's foreground job").awaits("ended")
    #expect(!terminal.screen.contains("PIN for") && key.pinCount == 0)
    try desk.run("unlock").ends(0)
  }

  @Test(.needs("bash")) func aJobInTheBackgroundUsesTheAskpass() throws {
    try interactive("bash --norc").type("keygate unlock --policy verify & wait\n").awaits(
      "Unlocked")
  }

  @Test(arguments: [SIGSTOP, SIGTTIN, SIGTTOU]) func aStoppedRequestKeepsNoPrompt(signal: Int32)
    throws
  {
    key.configuration.touch = .manual
    let stopped = try desk.start("unlock", "--timeout", "1h")
    try key.awaitBlink()
    stopped.signal(signal)
    try eventually("the stop") {
      let status = contentsOfSmallFile("/proc/\(stopped.id)/stat") ?? []
      return status.contains(") T".utf8) || !key.isBlinking
    }
    key.clearRecord()
    let next = try desk.start("unlock", "--wait").awaits("Touch")
    try eventually("a touch") { key.record.commands.contains(.getAssertion) && key.touch() }
    try next.wait().ends(0)
    stopped.signal(SIGCONT)
    try stopped.wait().ends(1, "cancelled")
  }

  @Test func aRequestKeepsItsTurnUntilItsPINPromptHasEnded() async throws {
    let isOver = Atomic(false)
    let simulated = try SimulatedDesk()
    try await simulated.enroll { $0.pin = "1234" }
    var context = simulated.context
    context.timeout = .seconds(1)
    context.host.questionsEndByThemselves = true
    context.pinProvider = { _ in
      try? await Task.sleep(for: .seconds(1.5))
      isOver.store(true, ordering: .relaxed)
      return nil
    }
    await fails(.cancelled) { try await context.evaluatePolicy(.verify, localizedReason: "test") }
    let wasOver = isOver.load(ordering: .relaxed)
    #expect(wasOver)
  }

  @Test func nothingGoesOnUntilTheRequestHasBeenShown() throws {
    // With stderr on a full pipe, the heading cannot be written.
    let script =
      "mkfifo pipe; exec 3<>pipe; head -c 65536 /dev/zero >&3; keygate exec --timeout 1 touch ran 2>&3"
    try desk.shell(script).ends(125)
    #expect(!desk.home.has("ran"))
  }

  @Test func requestsThatWaitTheirTurnLeaveThePINPromptAlone() throws {
    let waiter = "{ until [ -e go ]; do sleep 0.01; done; keygate unlock --wait --reason Second; }"
    let script = "\(waiter) & \(waiter) & keygate unlock --policy verify; wait"
    let terminal = try desk.launch(["sh", "-c", script], columns: 200).awaits("PIN for main: ")
    try desk.home.write("go", "")
    // Long enough for several turns of a spinner. A slow machine can only hide the fault.
    usleep(700_000)
    #expect(terminal.screen.hasSuffix("PIN for main: "))
    let screen = try terminal.type("1234\n").wait().ends(0).screen
    #expect(screen.ranges(of: "  Reason: Second").count == 2 && key.touchCount == 3)
  }
}
