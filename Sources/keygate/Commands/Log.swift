import KeyGate
import KeyGateInventory
import KeyGateOS

extension Run {
  func log() async throws -> Ending {
    let printer = LogPrinter(asJSON: invocation.has(.json), beside: terminal)
    let tally: LogTally
    do { tally = try await readLog(into: printer) } catch {
      try printer.finish(failure: KeyGateError(error))
      throw error
    }
    try printer.finish(isSound: tally.faults == 0)
    if invocation.has(.verify), !invocation.has(.json) { try Output.result(tally.summary) }
    if !invocation.has(.system), !invocation.has(.json), SystemKeys.hasStore {
      Output.note(
        "note: sudo, screen lockers and rules have a log of their own: `sudo keygate log --system`."
      )
    }
    guard tally.faults > 0 else { return .done }
    for fault in tally.firstFaults { Output.note("error: \(fault)") }
    if tally.faults > tally.firstFaults.count {
      Output.note("error: \(tally.faults - tally.firstFaults.count) more lines did not verify.")
    }
    Output.note("hint: Do not rely on these entries. Something other than KeyGate changed the log.")
    return .failed(status: 1)
  }

  /// `--verify` checks the whole log whatever is shown, or an edit could hide from a filter.
  private func readLog(into printer: LogPrinter) async throws -> LogTally {
    let filter = try LogFilter(invocation, now: Int64(Moment.now().wall))

    let verifies = invocation.has(.verify)

    var tally = LogTally()
    var latest: ArraySlice<LogLine> = []
    for try await line in try context().log(verifying: verifies) {
      if verifies {
        tally.add(line)
        printer.showProgress(at: line)
      }
      guard filter.admits(line) else { continue }
      guard let last = filter.last else {
        try printer.print(line)
        continue
      }
      latest.append(line)
      if latest.count > last { latest.removeFirst() }
    }
    try latest.forEach(printer.print)
    return tally
  }
}

/// What `--verify` found.
private struct LogTally {
  private static let faultsNamed = 1000

  private var verified = 0
  private var torn = 0
  private var hasBrokenChain = false
  private(set) var faults = 0
  private(set) var firstFaults: [String] = []

  mutating func add(_ line: LogLine) {
    if line.verdict == .verified { verified += 1 }
    if line.verdict == .torn { torn += line.count }
    if line.verdict == .chainBroken { hasBrokenChain = true }
    guard line.verdict.isFault else { return }
    faults += 1
    guard faults <= Self.faultsNamed else { return }
    firstFaults.append("\(line.path.escaped), line \(line.number): \(line.trouble ?? "").")
  }

  var summary: String {
    // A break can show at any entry, so it is not counted as an approval that failed.
    let rest = hasBrokenChain ? "and \(counted(faults, "fault")) found" : "\(faults) not"
    var sentences = ["\(counted(verified, "approval")) verified, \(rest)."]
    if torn > 0 { sentences.append("\(counted(torn, "line")) cut short could not be checked.") }
    sentences.append("Entries after the last approval, and their loss, cannot be checked.")
    return sentences.joined(separator: " ")
  }
}
