import KeyGate
import KeyGateVault
import Testing

@Suite(.timeLimited) struct VaultContentsTests {
  private func parse(_ start: String, _ word: [UInt8], _ end: String) throws -> VaultContents {
    let text = SecretBytes("keygate-vault 1\npolicy touch\n" + start)
    text.append(word + end.utf8)
    return try VaultContents(parsing: text, path: "secrets.age")
  }

  /// Decoding would make such a word longer, and its line too long to read once it was saved.
  @Test(arguments: [
    ("recovery ", "\n"), ("recovery a\nreader ", " a\n"), ("recovery a\nsecret ", " 1\nx\n"),
  ]) func aWordThatIsNotTextIsRefused(start: String, end: String) throws {
    _ = try parse(start, Array(repeating: 0x61, count: 100), end)
    let error = #expect(throws: KeyGateError.self) {
      try parse(start, Array(repeating: 0xff, count: 100), end)
    }
    #expect(error?.message.contains("does not hold a KeyGate vault") == true)
  }
}
