import KeyGate
import KeyGateOS
import KeyGateProcess
import KeyGatePrompts

private struct DoctorJSON: Encodable {
  let ok: Bool
  let version: String
  let checks: [Finding]
  let report: BugReport?
}

extension Run {
  func doctor() async throws -> Ending {
    if invocation.has(.selfTest) { return try await SelfTest(self).walkThrough() }
    var report: BugReport?
    let findings = try await answering {
      let cancellation = try holdSignals()
      let context = try context()
      let findings = try await context.diagnose()
      if invocation.has(.report) { report = try await BugReport(asking: context, cancellation) }
      return findings.map(Self.withoutHome)
    }
    finish()
    let faults = findings.count { $0.level == .fault }
    if invocation.has(.json) {
      try Output.json(
        DoctorJSON(ok: faults == 0, version: keyGateVersion, checks: findings, report: report))
    } else {
      let lines = findings.flatMap(\.lines) + (report?.lines ?? [])
      let verdict = faults == 0 ? "No faults." : "\(counted(faults, "fault"))."
      try Output.result((["keygate \(keyGateVersion)"] + lines + [verdict]).joined(separator: "\n"))
    }
    return faults == 0 ? .done : .failed(status: 1)
  }

  /// The home folder holds the user's name, and the output is meant for bug reports.
  private nonisolated static func withoutHome(_ finding: Finding) -> Finding {
    guard let home = variable("HOME")?.escaped, home.count > 1 else { return finding }
    func hide(_ text: String) -> String { text.replacing(home + "/", with: "~/") }
    var finding = finding
    finding.message = hide(finding.message)
    finding.fix = finding.fix.map(hide)
    return finding
  }
}

extension Finding {
  var lines: [String] {
    let tone: Tone =
      switch level {
      case .ok: .good
      case .note: .waiting
      case .fault: .bad
      }
    return ["\(tone.paint(level.rawValue.padded(to: 5), for: 1)) \(check): \(message)"]
      + (fix.map { ["      fix: \($0)"] } ?? [])
  }
}
