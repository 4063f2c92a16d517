/// Takes steps out of a life for as long as the same breach still comes.
struct Shrinker {
  /// The steps of all tries together, which bounds the time.
  private static let stepsLimit = 5000

  private let programs: Programs
  private var entries: [Biography.Entry]
  private var stepsTried = 0
  private(set) var finding: Biography.Finding

  init(_ finding: Biography.Finding, of biography: Biography, on programs: Programs) {
    self.programs = programs
    self.finding = finding
    entries = Array(biography.entries.prefix(finding.length))
  }

  var moves: [Move] { entries.map(\.move) }

  /// Whether the same steps bring the same breach again.
  mutating func comesAgain() throws -> Bool { try keepIfFailing(moves) }

  mutating func shrink() throws {
    // Most stores, and most kinds of step, have nothing to do with any one breach.
    for stores in [[.bob], Store.system, Store.synced] {
      try drop { entry in stores.contains { $0 == entry.move.store } }
    }
    try drop { $0.seemsIdle }
    for kinds in Kind.areas {
      try drop { entry in kinds.contains { $0.name == entry.move.kind } }
    }
    try dropRuns(ofLength: entries.count / 2)
    var count: Int
    repeat {
      count = entries.count
      try dropRuns(ofLength: 1)
    } while entries.count < count
    for index in moves.indices where index < moves.count && entries[index].hasGoneWrong {
      var calmer = moves
      calmer[index].mayGoWrong = false
      try keepIfFailing(calmer)
    }
  }

  /// The last step showed the breach, so it stays.
  private mutating func drop(where isNeedless: (Biography.Entry) -> Bool) throws {
    let kept = entries.dropLast().filter { !isNeedless($0) } + entries.suffix(1)
    if kept.count < entries.count { try keepIfFailing(kept.map(\.move)) }
  }

  /// Tries without each run of that many steps, from the end, and then with runs of half the length.
  private mutating func dropRuns(ofLength length: Int) throws {
    guard length > 0 else { return }
    var end = entries.count - 1
    while end > 0 {
      var fewer = moves
      fewer.removeSubrange(max(0, end - length)..<end)
      try keepIfFailing(fewer)
      end = min(end - length, entries.count - 1)
    }
    try dropRuns(ofLength: min(length, entries.count) / 2)
  }

  @discardableResult
  private mutating func keepIfFailing(_ moves: [Move]) throws -> Bool {
    guard stepsTried < Self.stepsLimit else { return false }
    stepsTried += moves.count
    let id = finding.breach.id
    let biography = try programs.start(.replayed(moves), seeking: id).biography()
    guard let again = biography.findings.first(where: { $0.breach.id == id }) else { return false }
    finding = again
    entries = Array(biography.entries.prefix(again.length))
    return true
  }
}
