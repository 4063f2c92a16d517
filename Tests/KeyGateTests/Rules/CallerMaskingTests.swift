import KeyGateOS
import KeyGateProjects
import KeyGateTestSupport
import Testing

@Suite(.timeLimited) struct CallerMaskingTests {
  /// What comes out after each piece, and then at the end.
  private func outputs(hiding secrets: [String], in pieces: [String]) -> [String] {
    var masker = SecretMasker(hidingFromCaller: secrets.map { SecretBytes($0) })
    let passed = pieces.map { masker.mask(Array($0.utf8)) } + [masker.finish()]
    return passed.map { String(decoding: $0, as: UTF8.self) }
  }

  @Test func whatIsHeldBackDoesNotTellARightGuessFromAWrongOne() {
    for guess in ["s", "s3c", "s3cr3", "x", "s3x"] {
      #expect(outputs(hiding: ["s3cr3t"], in: ["try \(guess)"]) == ["try ", guess])
    }
  }

  @Test func eachLineOfASecretIsHiddenOnItsOwn() {
    let key = "{\n\"key\":\"AAAA\",\r\n\"id\":\"BBBB\"\n}\n"
    #expect(
      outputs(hiding: [key], in: ["> \"id\":\"BBBB\"\n{ }\n"]).joined() == "> <concealed>\n{ }\n")
  }

  @Test func spaceAroundALineIsNoPartOfWhatIsLookedFor() {
    #expect(
      outputs(hiding: ["  indented\n", "pasted "], in: ["indented pasted."]).joined()
        == "<concealed> <concealed>.")
  }

  @Test func howAStreamIsCutMakesNoDifference() {
    var random = Seeded(state: 14)
    let secrets = ["ab ba", "bbb", String(repeating: "c", count: 300)]
    for _ in 0..<300 {
      let text = (0..<12).map { _ in
        (secrets + ["a", "b", " ", "\n"]).randomElement(using: &random)!
      }
      .joined()
      var rest = text[...]
      var pieces: [String] = []
      while !rest.isEmpty {
        pieces.append(String(rest.prefix(.random(in: 1...40, using: &random))))
        rest = rest.dropFirst(pieces.last!.count)
      }
      let masked = outputs(hiding: secrets, in: pieces).joined()
      #expect(masked == outputs(hiding: secrets, in: [text]).joined())
      #expect(!secrets.contains { masked.contains($0) })
    }
  }
}
