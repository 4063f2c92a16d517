import CLinux
import KeyGate
import KeyGateOS
import KeyGateProcess
import Testing

@Suite(.timeLimited) struct PlatformTests {
  @Test(arguments: ["sh", "a b", "x) S 9 9 9", "new\nline", ")"])
  func aProcessNameCannotShiftItsFields(name: String) throws {
    let text = "7 (\(name)) S 5 6 4 34816 7 0 0 0 0 0 0 0 0 0 20 0 1 0 12345 99\n"
    let status = try #require(ProcessStatus(parsing: Array(text.utf8)))
    #expect(status.name == name && status.parent == 5 && status.session == 4)
    #expect(status.terminal == 34816 && status.startTime == 12345)
  }

  @Test func noCoreIsDumpedWhileASecretIsHeld() {
    withExtendedLifetime(SecretBytes("secret")) { #expect(keygate_is_dumpable() == 0) }
  }

  @Test func aHelperThatIgnoresItsInputNeitherBlocksNorKills() throws {
    var process = Subprocess(Array("/bin/sh".utf8), ["-c", "echo done; echo why >&2; exit 3"])
    process.input = SecretBytes([UInt8](repeating: 1, count: 1 << 20))
    let result = try process.run(within: WaitLimit(timeout: .seconds(60)))
    #expect(
      !result.succeeded && result.output.unprotectedText == "done\n" && result.complaint == "why")
  }
}
