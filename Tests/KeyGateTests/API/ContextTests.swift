import KeyGate
import KeyGateKeys
import KeyGateSimulator
import KeyGateTestSupport
import Synchronization
import Testing

/// The parts of the library that do what a command does, used as an app would use them.
@Suite(.timeLimited) struct ContextTests {
  let desk: SimulatedDesk
  let key: VirtualKey

  init() async throws {
    desk = try SimulatedDesk()
    key = try await desk.enroll { $0.pin = "1234" }
  }

  private var updates: RequestUpdates<Approval> {
    desk.context.updates { try await $0.evaluatePolicy(.touch, localizedReason: "test") }
  }

  @Test func aRefusalEndsTheUpdatesByThrowing() async {
    key.configuration.touch = .decline
    await fails(.declined) { for try await _ in updates {} }
  }

  @Test func leavingTheLoopStopsTheKey() async throws {
    key.configuration.touch = .manual
    for try await case .progress(.touch) in updates {
      try await waitUntil("a blink") { key.isBlinking }
      break
    }
    try await waitUntil("a cancel") { key.record.commands.contains(.cancel) }
  }

  @Test func aCancelledLoopThrowsAndNeverJustEnds() async throws {
    key.configuration.touch = .manual
    let loop = Task { for try await _ in updates {} }
    try await waitUntil("a blink") { key.isBlinking }
    loop.cancel()
    await fails(.cancelled) { try await loop.value }
    try await waitUntil("a cancel") { key.record.commands.contains(.cancel) }
  }

  @Test func thePromptHoldsOnlyPrintableText() async throws {
    let prompts = Mutex<[Prompt]>([])
    var context = desk.context
    context.localizedReason = "a\nb"
    context.onPrompt = { prompt in prompts.withLock { $0.append(prompt) } }
    _ = try await context.authorizeCommand("rm \u{1b}[2J")
    let lines = prompts.withLock { $0.flatMap { $0.lines.dropLast() } }
    #expect(lines == ["Run a command", #"  Command: rm \u{1B}[2J"#, #"  Reason: a\nb"#])
  }

  @Test func aGraceWindowCoversCommandsUntilALock() async throws {
    let context = KeyGateContext(source: LocalAuthenticators(virtualKeys: [key])) {
      [home = desk.home] in
      try .user { home.variables[$0] }
    }
    await fails(.usage, "12h") { try await context.unlock(graceWindow: .seconds(13 * 3600)) }
    #expect(try await context.unlock(graceWindow: .seconds(3600)).graceWindow == .seconds(3600))
    #expect(try await context.graceWindow()?.keyName == "main")
    #expect(try await context.authorizeCommand("ls").approval == nil)
    #expect(key.touchCount == 1)
    #expect(try await context.authorizeCommand("ls", allowsGrace: false).approval != nil)
    try await context.lock()
    #expect(try await context.graceWindow() == nil)
    #expect(try await context.authorizeCommand("ls").approval != nil)
  }

  @Test func brokenSettingsAreOneFindingOfTheDoctor() async throws {
    try desk.home.settings("timeout = 45s")
    #expect(try await desk.context.settings().timeout == .seconds(45))
    try desk.home.settings("timeot = 45s")
    await fails(.invalidSettings, "Did you mean `timeout`") { try await desk.context.settings() }
    let findings = try await desk.context.diagnose()
    #expect(findings.first { $0.check == "settings" }?.level == .fault)
    #expect(findings.first { $0.check == "store" }?.message == "1 key enrolled.")
  }

  @Test func aResetForgetsEveryKeyAndTheLogStillVerifies() async throws {
    #expect(try await desk.context.reset() == [])
    await fails(.nothingEnrolled) { try await desk.unlock() }
    let lines = try await desk.logLines()
    #expect(lines.map(\.entry?.event) == [.approved, .enrolled, .reset])
    #expect(lines[0].verdict == .verified)
  }

  @Test func anImportIsApprovedOnceAndRepeatsHarmlessly() async throws {
    let known = try desk.home.engine().keys.enrolled()[0].credential
    let user = try await desk.context.readU2FKeys(atPath: "/dev/null").user
    let credential = "AAAA,\(known.publicKey.base64EncodedString()),es256,+presence"
    try desk.home.write("u2f_keys", "\(user):\(credential)\nsomeone-else:\(credential)\n")
    let file = try await desk.context.readU2FKeys(atPath: desk.home["u2f_keys"])
    #expect(file.count == 1 && file.notes == [#"skipped: 1 key of another user, "someone-else""#])
    #expect(
      try await desk.context.importKeys(file).map(\.outcome) == [
        .imported(name: "pam_u2f", policy: .touch)
      ])
    #expect(
      try await desk.context.importKeys(file).map(\.outcome) == [.alreadyEnrolled(name: "pam_u2f")])
    #expect(key.touchCount == 1)
  }

  @Test func aWrapperThatCouldNotBeStoredIsRefused() async {
    await fails(.usage, "cannot be wrapped") { try Wrapper("../git") }
    await fails(.usage, "zero byte") { try Wrapper("git", when: ["a\0b"]) }
    await fails(.usage, "variable") { try Wrapper("git", secrets: ["A=B": "TOKEN"]) }
  }
}
