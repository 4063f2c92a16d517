import KeyGatePrompts
import KeyGateRuleCheck
import KeyGateRules

/// What `keygate rule check --json` prints.
private struct RuleCheckJSON: Encodable {
  struct File: Encodable {
    let path: String
    let faults: [Remark]
    let warnings: [Remark]
  }

  struct Remark: Encodable {
    let line: Int?
    let message: String
    let hint: String
  }

  let ok: Bool
  let files: [File]

  init(_ checks: [RuleCheck]) {
    let remark = { (fault: RuleFault) in
      Remark(line: fault.line, message: fault.message, hint: fault.hint)
    }
    ok = checks.allSatisfy(\.faults.isEmpty)
    files = checks.map {
      File(path: $0.path, faults: $0.faults.map(remark), warnings: $0.warnings.map(remark))
    }
  }
}

extension Run {
  /// A warning alone does not fail it.
  func ruleCheck() async throws -> Ending {
    let checks = try await answering {
      try invocation.operands.first.map { [RuleCheck(of: $0)] } ?? RuleCheck.ofAllRules()
    }
    if invocation.has(.json) {
      try Output.json(RuleCheckJSON(checks))
    } else if checks.isEmpty {
      Output.note("There are no rules in \(RuleFolder.path).")
    } else {
      try Output.result(checks.flatMap(\.lines).joined(separator: "\n"))
    }
    return checks.allSatisfy(\.faults.isEmpty) ? .done : .failed(status: 1)
  }
}

extension RuleCheck {
  fileprivate var lines: [String] {
    func lines(_ faults: [RuleFault], _ label: String, _ tone: Tone) -> [String] {
      faults.flatMap {
        [
          "\(tone.paint(label.padded(to: 7), for: 1)) \($0.text(in: path))",
          "        fix: \($0.hint)",
        ]
      }
    }
    let all = lines(faults, "fault", .bad) + lines(warnings, "warning", .waiting)
    return all.isEmpty ? ["\(Tone.good.paint("ok     ", for: 1)) \(path.escaped)"] : all
  }
}
