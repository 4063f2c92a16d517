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
