import KeyGate
import KeyGateTestSupport
import Testing

@Suite(.timeLimited) struct MaskerTests {
  private func mask(_ pieces: [[UInt8]], hiding secrets: [String]) -> String {
    var masker = SecretMasker(hiding: secrets.map { SecretBytes($0) })
    return String(decoding: pieces.flatMap { masker.mask($0) } + masker.finish(), as: UTF8.self)
  }

  @Test(arguments: [
    ("xabcdx", "x<concealed>x"), ("abcabc", "<concealed><concealed>"), ("xab", "xab"),
    ("abcde", "<concealed>e"),
  ])
  func secretsThatOverlapAreHiddenWhole(text: String, masked: String) {
    #expect(mask([Array(text.utf8)], hiding: ["abc", "bcd", "abcdef", ""]) == masked)
  }

  @Test func whatCannotStartASecretIsNotHeldBack() {
    var masker = SecretMasker(hiding: [SecretBytes("token")])
    #expect(masker.mask(Array("Continue? to".utf8)) == Array("Continue? ".utf8))
  }

  @Test func itHidesExactlyWhatAPlainSearchFinds() {
    var random = Seeded(state: 6)
    func word(_ length: Int) -> String {
      String((0..<length).map { _ in "wxyz".randomElement(using: &random)! })
    }
    for _ in 0..<500 {
      let secrets = (0..<3).map { _ in word(.random(in: 2...8, using: &random)) }
      let parts = (0..<8).map { _ in (secrets + [word(6), word(9)]).randomElement(using: &random)! }
      let text = Array(parts.joined().utf8)
      var expected = ""
      var hiddenUntil = 0
      for index in text.indices {
        let length = secrets.filter { text[index...].starts(with: $0.utf8) }.map(\.count).max()
        if index >= hiddenUntil {
          expected += length == nil ? String(UnicodeScalar(text[index])) : "<concealed>"
        }
        hiddenUntil = max(hiddenUntil, index + (length ?? 0))
      }
      #expect(mask([text], hiding: secrets) == expected)
      #expect(mask(text.map { [$0] }, hiding: secrets) == expected)
    }
  }

  @Test func theCutsChangeNothingAndNoSecretIsLeft() {
    var random = Seeded(state: 5)
    func word(_ lengths: ClosedRange<Int>) -> String {
      String(
        (0..<Int.random(in: lengths, using: &random)).map { _ in
          "xyz".randomElement(using: &random)!
        })
    }
    for _ in 0..<1000 {
      let secrets = [word(1...5), word(2...7)]
      let text = Array(word(0...40).utf8)
      let cuts =
        [0] + (0..<6).map { _ in Int.random(in: 0...text.count, using: &random) }.sorted() + [
          text.count
        ]
      let masked = mask(zip(cuts, cuts.dropFirst()).map { Array(text[$0..<$1]) }, hiding: secrets)
      #expect(masked == mask([text], hiding: secrets) && !secrets.contains { masked.contains($0) })
    }
  }
}
