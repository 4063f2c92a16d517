import KeyGate
import Testing

@testable import KeyGateKeys

@Suite(.timeLimited) struct FidoStatusTests {
  @Test func everyCodeHasWordsAndAnUnknownOneKeepsItsNumber() {
    for code in Int32(-11)...255 {
      let error = FidoStatus(code).error
      #expect(error.message.hasSuffix(".") && error.hint.hasSuffix("."))
      if error.code == .keyFault { #expect(error.message.contains("code \(code))")) }
    }
    #expect(FidoStatus(0xe7).error.code == .keyFault)
    #expect(
      [0x31, 0x34, 0x32, 0x35, 0x37].map { FidoStatus($0).error.code } == [
        .wrongPIN, .pinBlockedUntilReplug, .pinBlocked, .pinNotSet, .pinChangeRequired,
      ])
  }

  @Test func troubleshootingListsEveryCodeWithItsExitStatus() throws {
    let rows = try repositoryFile("docs/reference/troubleshooting.md").split(separator: "\n").filter
    {
      $0.hasPrefix("| `")
    }
    .map { $0.split(separator: "|").map(\.trimmed) }
    let expected = KeyGateError.Code.allCases.map {
      ["`\($0.rawValue)`", "\(KeyGateError($0, "", hint: "").exitStatus)"]
    }
    #expect(Set(rows.map { Array($0.prefix(2)) }) == Set(expected))
    #expect(rows.allSatisfy { $0.count == 4 && !$0.contains("") })
  }
}
