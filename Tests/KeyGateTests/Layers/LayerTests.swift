import FoundationEssentials
import KeyGateOS
import KeyGateTestSupport
import Testing

/// What runs as root must hold only what it needs. `keygate-sandbox` is the control.
@Suite(.timeLimited, .needs("nm")) struct ServiceSymbolTests {
  private func symbols(of program: String, _ flags: String...) throws -> [Substring] {
    let home = try Home()
    defer { withExtendedLifetime(home) {} }
    let command = ["nm", "--portability"] + flags + ["\(Desk.programs)/\(program)"]
    let child = try Child(
      command.map { Array($0.utf8) }, environment: [:], folder: home.path,
      files: home["streams/nm"], input: nil, columns: nil)
    let outcome = try child.wait()
    try #require(outcome.status == 0, "\(outcome.err)")
    // A line starts with the name, which a version may follow.
    return outcome.out.split(separator: "\n").map { $0.prefix { $0 != " " && $0 != "@" } }
  }

  /// The project's Swift modules of which the program holds any code.
  private func modules(in program: String) throws -> Set<String> {
    let names = try symbols(of: program)
    let all = try FileManager.default.contentsOfDirectory(atPath: "\(repository)/Sources")
    // Swift's symbols start with their module's name.
    return Set(
      all.filter { module in
        let start = "$s\(module.count)\(module)"
        return module.hasPrefix("KeyGate") && names.contains { $0.hasPrefix(start) }
      })
  }

  @Test(arguments: [("keygated", "KeyGatePAMService"), ("keygate-rulesd", "KeyGateRules")])
  func aMonitorHoldsOnlyWhatTheThreatModelLists(program: String, own: String) throws {
    let shared = ["KeyGateOS", "KeyGateProof", "KeyGateWire", "KeyGateHidraw", "KeyGateMonitor"]
    #expect(try modules(in: program) == Set(shared + [own]))
    let threatModel = try repositoryFile("docs/security.md")
    for module in shared + [own] { #expect(threatModel.contains("`\(module)`")) }
  }

  @Test(arguments: ["keygated", "keygate-rulesd"])
  func aMonitorVerifiesButCannotTalkToAKeyOrMatchAValue(program: String) throws {
    let untrusted: Set<Substring> = ["fido_dev_get_assert", "fido_dev_new", "re_match"]
    let monitor = try symbols(of: program, "--undefined-only")
    #expect(monitor.contains("fido_assert_verify"))
    #expect(untrusted.intersection(monitor) == [])
    #expect(try untrusted.isSubset(of: symbols(of: "keygate-sandbox", "--undefined-only")))
  }
}

/// SwiftPM lets a target import whatever its dependencies depend on, so it cannot check this.
@Suite(.timeLimited) struct ImportLayerTests {
  @Test func onlyVerifyingAndAskingImportLibfido2() throws {
    let files = try FileManager.default.subpathsOfDirectory(atPath: "\(repository)/Sources")
    let importers = try files.filter { $0.hasSuffix(".swift") }.filter {
      try repositoryFile("Sources/\($0)").contains(/\bimport\s+(\w+\s+)?CFido2\b/)
    }
    #expect(Set(importers.map { $0.prefix { $0 != "/" } }) == ["KeyGateProof", "KeyGateKeys"])
  }
}
