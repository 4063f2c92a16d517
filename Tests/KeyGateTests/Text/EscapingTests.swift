import KeyGateOS
import Testing

@Suite(.timeLimited) struct EscapingTests {
  @Test func controlAndDirectionCharactersAreSpelledOut() {
    #expect("a\u{1b}[2J\n\u{202e}é\u{9b}".escaped == "a\\u{1B}[2J\\n\\u{202E}é\\u{9B}")
  }

  @Test func aQuoteUnderACombiningMarkIsStillQuoted() {
    #expect(Array("'\u{301}x".shellQuoted.utf8) == Array("''\\''\u{301}x'".utf8))
  }
}
