import FoundationEssentials
import KeyGate
import KeyGateSimulator
import KeyGateTestSupport
import Synchronization
import Testing

/// The documentation's examples are the files in `Examples`, so they compile, and these tests run them.
@Suite(.timeLimited) struct ExampleTests {
  let desk: SimulatedDesk
  let key: VirtualKey

  init() async throws {
    desk = try SimulatedDesk()
    key = try await desk.enroll { $0.pin = "1234" }
  }

  private func files(in folder: String) throws -> [String] {
    try FileManager.default.contentsOfDirectory(atPath: "\(repository)/\(folder)")
      .map { try repositoryFile("\(folder)/\($0)") }
  }

  private func swiftBlocks(in pages: [String]) -> Set<String> {
    Set(pages.flatMap { $0.matches(of: /(?s)```swift\n(.*?)```/).map { String($0.1) } })
  }

  @Test func everyBlockOfSwiftInTheDocumentationIsAnExample() throws {
    let examples = Set(try files(in: "Tests/KeyGateTests/API/Examples"))
    #expect(swiftBlocks(in: try files(in: "Sources/KeyGate/KeyGate.docc")) == examples)
    let manual = swiftBlocks(in: [try repositoryFile("docs/reference/library.md")])
    #expect(!manual.isEmpty && manual.isSubset(of: examples))
  }

  @Test func theDiaryOpens() async {
    #expect(await openDiary(desk.context) == "Opened with main.")
    key.unplug()
    #expect(
      await openDiary(desk.context)
        == "No security key is attached. Plug in your key and try again.")
  }

  @Test func updatesComeInOrder() async throws {
    var shown: [String] = []
    try await unlock(desk.context) { shown.append($0) }
    #expect(shown == ["Unlock", "Touch your security key.", "Approved with main."])
  }

  @Test func theDialogIsAskedAgainAfterAWrongPIN() async throws {
    let questions = Mutex<[String]>([])
    let dialog = PINDialog { question in
      questions.withLock { $0.append(question) }
      return SecretBytes(question.contains("8 tries") ? "0000" : "1234")
    }
    try await verifyOwner(desk.context, with: dialog)
    #expect(
      questions.withLock { $0 } == ["PIN for main (8 tries left)", "PIN for main (7 tries left)"])
    await fails(.cancelled) { try await verifyOwner(desk.context, with: PINDialog { _ in nil }) }
    #expect(try await desk.attemptsLeft == 3)
  }

  @Test(.needs("age")) func theTokenIsRead() async throws {
    try await desk.makeVault(["prod/TOKEN": "t0k"])
    #expect(try await deployToken(desk.context).unprotectedText == "t0k")
  }

  @Test(.needs("age")) func aProjectsVariablesTakeOneTouch() async throws {
    try await desk.makeVault(["staging/A": "a", "B": "b"])
    try desk.home.write(".env", "X=keygate://B\nY=plain\n")
    key.clearRecord()
    let variables = try await deployVariables(desk.context, envFile: desk.home[".env"])
    #expect(
      variables.mapValues(\.unprotectedText) == ["A": "a", "X": "b", "Y": "plain"]
        && key.touchCount == 1)
  }

  @Test func anEditedLineIsASuspect() async throws {
    #expect(try await suspectLines(desk.context) == [])
    try desk.home.write(Home.log, desk.home.read(Home.log).replacing("Prove", with: "Move"))
    #expect(try await suspectLines(desk.context) == ["line 2: edited"])
  }

  @Test(.needs("git")) func pushIsGuarded() async throws {
    var context = desk.context
    context.host.keygate = Desk.keygate
    #expect(try await guardPush(context)?.contains("export PATH=") == true)
    let wrapper = try await context.wrappers.wrapper(named: "git")
    #expect(wrapper.rule(gating: [Array("push".utf8)]) == .word("push"))
    #expect(try await context.wrappers.renew() == [wrapper])
    try await context.wrappers.remove("git")
    #expect(try await context.wrappers.list() == [])
  }
}
