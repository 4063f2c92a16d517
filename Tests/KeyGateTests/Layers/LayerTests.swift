import FoundationEssentials
import KeyGateOS
import KeyGateTestSupport
import Testing

/// The root service must hold only what it needs. `keygate` holds it all, and is the control.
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

  @Test func theServiceHoldsNoVaultPAMEditorOrProcessCode() throws {
    let modules = [
      "KeyGateVault", "KeyGateAdmin", "KeyGateProcess", "KeyGateWrappers", "KeyGateAgent",
      "KeyGateDesktop", "KeyGateCrypto", "KeyGateRules",
    ]
    // Swift's symbols start with their module's name. CWrapper's have a prefix of their own.
    func prefix(of module: String) -> String { "$s\(module.count)\(module)" }
    let unwanted = modules.map(prefix) + ["wrapper_"]
    let wanted = [prefix(of: "KeyGateEngine")]
    func held(by program: String) throws -> [String] {
      let names = try symbols(of: program)
      return (wanted + unwanted).filter { start in names.contains { $0.hasPrefix(start) } }
    }
    #expect(try held(by: "keygated") == wanted)
    #expect(try held(by: "keygate") == wanted + unwanted)
    let beyondRules = ["KeyGateAdmin", "KeyGateWrappers", "KeyGateAgent", "KeyGateDesktop"]
    let rules = try held(by: "keygate-rulesd")
    #expect(rules.contains(prefix(of: "KeyGateRules")))
    #expect(Set(rules).isDisjoint(with: beyondRules.map(prefix)))
  }

  /// Swift's static runtime imports `clone` and `execvpe` for its crash reporter, so those two
  /// prove nothing either way.
  @Test func theServiceImportsNoUsualWayToStartAProgram() throws {
    let starters: Set<Substring> = [
      "posix_spawn", "posix_spawnp", "fork", "vfork", "system", "popen", "execl", "execle",
      "execlp", "execv", "execve", "execveat", "execvp", "fexecve",
    ]
    let service = try symbols(of: "keygated", "--undefined-only")
    #expect(service.contains("fido_assert_verify"))
    #expect(starters.intersection(service) == [])
    #expect(try symbols(of: "keygate", "--undefined-only").contains("posix_spawn"))
  }
}

/// SwiftPM lets a target import whatever its dependencies depend on, so it cannot check this.
@Suite(.timeLimited) struct ImportLayerTests {
  @Test func onlyTheFIDOLayerImportsLibfido2() throws {
    let files = try FileManager.default.subpathsOfDirectory(atPath: "\(repository)/Sources")
    let importers = try files.filter { $0.hasSuffix(".swift") }.filter {
      try repositoryFile("Sources/\($0)").contains(/\bimport\s+(\w+\s+)?CFido2\b/)
    }
    #expect(Set(importers.map { $0.prefix { $0 != "/" } }) == ["KeyGateFIDO"])
  }
}
