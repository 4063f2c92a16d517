import FoundationEssentials
import KeyGateProcess
import KeyGateSimulator
import KeyGateTestSupport
import Testing

let repository = URL(filePath: #filePath).deletingLastPathComponent().path() + "../../.."

func repositoryFile(_ path: String) throws -> String {
  try String(contentsOfFile: "\(repository)/\(path)", encoding: .utf8)
}

// `make test` installs everything and sets KEYGATE_TEST_ALL, so nothing is skipped there.
extension Trait where Self == ConditionTrait {
  private static var skipsNothing: Bool {
    ProcessInfo.processInfo.environment["KEYGATE_TEST_ALL"] != nil
  }

  static var needsDesk: Self {
    .enabled(if: skipsNothing || UmockdevDesk.isAvailable, "needs umockdev")
  }

  static var needsPAMModule: Self {
    .enabled(
      if: skipsNothing || FileManager.default.fileExists(atPath: "\(Desk.programs)/pam_keygate.so"),
      "needs `make pam-module`")
  }

  static func needs(_ programs: String...) -> Self {
    .enabled(
      if: skipsNothing || programs.allSatisfy { ProgramSearch.helper($0) != nil },
      "needs \(programs.joined(separator: ", "))")
  }
}
