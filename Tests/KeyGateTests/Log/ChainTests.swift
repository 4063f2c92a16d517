import FoundationEssentials
import KeyGate
import KeyGateOS
import KeyGateSimulator
import KeyGateTestSupport
import Synchronization
import Testing

/// `log --verify` must show any change to what came before the last approval.
@Suite(.timeLimited) struct ChainTests {
  private static let older = Home.log + ".1"
  private static let refusals = ".local/state/keygate/refusals.jsonl"

  let desk: SimulatedDesk
  let key: VirtualKey

  /// Seven entries, signed and unsigned. The last is an approval.
  init() async throws {
    desk = try SimulatedDesk()
    key = try await desk.enroll()
    try await desk.unlock()
    try await refuse()
    try await desk.context.renameKey("main", to: "blue")
    try await desk.unlock()
    try await desk.unlock()
  }

  private func refuse() async throws {
    key.configuration.touch = .decline
    await fails(.declined) { try await desk.unlock() }
    key.configuration.touch = .now
  }

  private func entries(in file: String = Home.log) throws -> [String] {
    try desk.home.read(file).split(separator: "\n").filter { $0.first == "{" }.map(String.init)
  }

  private func write(_ entries: [String], to file: String = Home.log) throws {
    try desk.home.write(file, entries.map { $0 + "\n" }.joined())
  }

  /// A torn line takes room, and is no entry.
  private func pad(by size: Int) throws {
    try desk.home.write(Home.log, desk.home.bytes(Home.log) + repeatElement(0x78, count: size))
  }

  private func rotate() async throws {
    try pad(by: 4 << 20)
    try await desk.unlock()
  }

  private var faults: [LogLine.Verdict] {
    get async throws { try await desk.logLines().map(\.verdict).filter(\.isFault) }
  }

  /// What someone who knows the format would do after an edit: mend every unsigned link.
  private func relinked(_ entries: [String]) throws -> [String] {
    var previous = ""
    return try entries.map { entry in
      let mended = entry.replacing(/"previous":"\w*"/, with: "\"previous\":\"\(previous)\"")
      previous = try sha256(Data(mended.utf8))
      return mended
    }
  }

  @Test func anUntouchedLogHasNoFaultAndNeedsNoMending() async throws {
    #expect(try entries().count == 7 && relinked(entries()) == entries())
    #expect(try await faults == [])
  }

  @Test(arguments: [false, true])
  func everyChoiceOfEntriesToDeleteIsShown(mendsLinks: Bool) async throws {
    let whole = try entries()
    for choice in 1..<(1 << 6) {
      let kept = whole.indices.filter { choice >> $0 & 1 == 0 }.map { whole[$0] }
      try write(mendsLinks ? relinked(kept) : kept)
      try #require(try await faults.contains(.chainBroken), "choice \(choice)")
    }
  }

  @Test(arguments: [false, true])
  func everySwapIsShown(mendsLinks: Bool) async throws {
    let whole = try entries()
    for second in whole.indices {
      for first in 0..<second {
        var swapped = whole
        swapped.swapAt(first, second)
        try write(mendsLinks ? relinked(swapped) : swapped)
        try #require(try await faults.contains(.chainBroken), "\(first) and \(second)")
      }
    }
  }

  @Test func anEditOfAnUnsignedEntryIsShownByTheNextApproval() async throws {
    try write(relinked(entries().map { $0.replacing("declined", with: "timed_out") }))
    let first = try await desk.logLines().first(where: \.verdict.isFault)
    #expect(first?.verdict == .chainBroken && first?.number == 6)
  }

  @Test func oneDeletionIsOneFault() async throws {
    var kept = try entries()
    kept.remove(at: 3)
    try write(kept)
    #expect(try await faults == [.chainBroken])
  }

  @Test func theLogAsAnEditorSavesItHasNoFault() async throws {
    try desk.home.write(Home.log, "\u{feff}" + entries().joined(separator: " \r\n\r\n"))
    try await desk.unlock()
    #expect(try await desk.logLines().count { $0.verdict == .verified } == 5)
    #expect(try await faults == [])
  }

  @Test func entriesThatArriveWhileThePersonIsAskedAreNoFault() async throws {
    key.configuration.touch = .manual
    async let approval = desk.unlock()
    try await waitUntil("a blink") { key.isBlinking }
    await fails(.promptBusy) { try await desk.unlock() }
    key.touch()
    _ = try await approval
    #expect(try await desk.logLines().suffix(2).map(\.entry?.event) == [.refused, .approved])
    #expect(try await faults == [])
  }

  @Test func theChainRunsAcrossARotation() async throws {
    try await rotate()
    #expect(try await faults == [])
    let older = try entries(in: Self.older)
    for kept in [Array(older.dropLast()), Array(older.dropFirst()), []] {
      try write(kept, to: Self.older)
      #expect(try await faults == [.chainBroken])
    }
    try FileManager.default.removeItem(atPath: desk.home[Self.older])
    #expect(try await faults == [.chainBroken])
  }

  @Test func whatASecondRotationDropsIsNoFaultButOneMoreEntryIs() async throws {
    try await rotate()
    try await desk.unlock()
    try await rotate()
    #expect(try await desk.logLines().map(\.verdict) == [.verified, .verified, .torn, .verified])
    try write(Array(entries(in: Self.older).dropFirst()), to: Self.older)
    #expect(try await faults == [.chainBroken])
  }

  @Test func aCrashInTheMiddleOfARotationIsNoFault() async throws {
    try FileManager.default.moveItem(atPath: desk.home[Home.log], toPath: desk.home[Self.older])
    try await desk.unlock()
    #expect(try await faults == [])
    try await rotate()
    #expect(try await faults == [])
  }

  /// They come before an upgrade, and after it from an older program that is still in use.
  @Test func entriesOfVersionOneDoNotCutTheChain() async throws {
    let old = (1...200).map { #"{"event":"renamed","time":\#($0),"version":1}"# }
    try write(Array(old.prefix(2)))
    try await desk.unlock()
    try write(entries() + old.dropFirst(2))
    try await desk.unlock()
    #expect(try await faults == [])
    let whole = try entries()
    for deleted in [0, 1, 2, 3, 100, 200] {
      try write(whole.indices.filter { $0 != deleted }.map { whole[$0] })
      #expect(try await faults.contains(.chainBroken), "entry \(deleted)")
    }
  }

  @Test func aRotationOfTheRefusalsExcusesOnlyTheOldest() async throws {
    try pad(by: 1 << 20)
    for _ in 1...2 {
      try await refuse()
      try await desk.unlock()
    }
    try write(
      [#"{"event":"refused","previous":"x","startsFile":true,"time":1,"version":2}"#],
      to: Self.refusals + ".1")
    try write(Array(entries(in: Self.refusals).prefix(1)), to: Self.refusals)
    let lastLine = try await desk.logLines().last { $0.entry?.event == .approved }
    #expect(lastLine?.verdict == .chainBroken)
  }

  @Test func aDeletionCannotPassForARotation() async throws {
    let last = try entries()[6].replacing("\"previous\"", with: "\"startsFile\":true,\"previous\"")
    try write([last], to: Self.older)
    try write([])
    #expect(try await faults == [.chainBroken])
  }

  @Test func theSeparateFileOfRefusalsIsCoveredToo() async throws {
    try pad(by: 1 << 20)
    try await refuse()
    try await refuse()
    try await desk.unlock()
    #expect(try await faults == [])
    let refusals = try entries(in: Self.refusals)
    for kept in [[refusals[0]], [refusals[1]], []] {
      try write(relinked(kept), to: Self.refusals)
      #expect(try await faults == [.chainBroken])
    }
  }
}
