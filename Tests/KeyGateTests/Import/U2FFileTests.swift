import Foundation
import KeyGate
import KeyGateEnrollment
import Testing

/// A credential whose id is `id` repeated, so that a test can tell whose it is.
private func key(_ id: UInt8, _ type: String = "es256", _ options: String = "+presence") -> String {
  let size = ["eddsa": 32, "rs256": 259][type] ?? 64
  let parts = [Data(repeating: id, count: 40), Data(repeating: 7, count: size)]
  return (parts.map { $0.base64EncodedString() } + [type, options]).joined(separator: ",")
}

/// Its id is four bytes of 0xfb, which need the URL-safe alphabet.
private let oldKey = "-_v7-w,04" + String(repeating: "aB", count: 64)

private func read(_ text: String) -> U2FFile { U2FFile(Array(text.utf8)) }

extension U2FFile {
  fileprivate var owners: [String] { entries.map { "\($0.user) \($0.credential.id[0])" } }
  fileprivate var findings: [Finding] { notes.map(\.finding) }
}

@Suite(.timeLimited) struct U2FFileTests {
  @Test func readsOldAndNewEntriesOfEveryType() {
    let file = read("alice:\(key(1)):\(oldKey):\(key(2, "eddsa")):\(key(3, "rs256"))")
    #expect(file.entries.map(\.credential.algorithm) == [.es256, .es256, .eddsa, .rs256])
    #expect(file.entries[1].credential.id == [0xfb, 0xfb, 0xfb, 0xfb])
    #expect(file.entries[1].credential.publicKey == Array(repeating: 0xab, count: 64))
    #expect(file.notes.isEmpty)
  }

  @Test(arguments: [
    ("", Policy.touch), ("+presence", .touch), ("+presence+pin", .verify), ("+PIN", .verify),
    ("+presence +pin", .verify), ("+presence+verification", .fingerprint),
    ("+presence+verification+pin", .verify),
  ])
  func optionsBecomeAPolicy(options: String, policy: Policy) {
    #expect(read("alice:\(key(1, "es256", options))").entries.map(\.credential.policy) == [policy])
  }

  @Test(arguments: ["\r\n", "\r", "\n\n", " \t\n", "\n# a comment\n"])
  func lineEndingsAndAByteOrderMarkChangeNothing(ending: String) {
    let file = read("\u{FEFF}alice:\(oldKey)\(ending)bob:\(key(2, "ES256"))\(ending)")
    #expect(file.owners == ["alice 251", "bob 2"])
    #expect(file.notes.isEmpty)
  }

  @Test(
    arguments: [key(251), key(251, "es256", ""), key(251, "es256", "+pin"), oldKey],
    ["bob", "%bob", " bob", "abe"])
  func joinedOutputsNeverGiveOneUserAnothersKey(first: String, join: String) {
    let file = read("alice:\(first)\(join):\(key(2)):\(key(3))")
    let second = String(join.suffix(3))
    #expect(file.owners == ["alice 251", "\(second) 2", "\(second) 3"])
    #expect(file.findings == [.joinedLines(nextUser: second)])
  }

  @Test(arguments: [
    "\(oldKey.dropLast(5))abe", "\(key(1))+newbob", "\(key(1)):bob", "\(key(1)),bob",
    "\(key(1).dropLast(10))bob", "\(key(1))bob@host:~$ pamu2fcfg -n",
  ])
  func damageThatMayHideANameEndsTheLine(damage: String) {
    let file = read("alice:\(damage):\(key(2))\n:\(key(3))")
    #expect(file.entries.allSatisfy { $0.credential.id[0] == 1 })
    #expect(file.findings.contains(.ownerUnknown))
  }

  @Test func aLineWithNoNameGoesOnlyToTheFilesOnlyUser() {
    let file = read("alice:\(key(1))\n:\(key(2))\n")
    #expect(file.owners == ["alice 1", "alice 2"])
    #expect(file.findings == [.adopted(by: "alice")])
    #expect(read("bob:\(key(3))\nalice:\(key(1))\n:\(key(2))").owners == ["bob 3", "alice 1"])
    #expect(read("alice:\(key(1))\n#bob:\(key(3))\n:\(key(2))").owners == ["alice 1"])
    #expect(read(":\(key(2))").findings == [.ownerUnknown])
  }

  @Test func aUsersLinesAreMerged() {
    let file = read("alice:\(key(1))\n alice:\(key(2))")
    #expect(file.owners == ["alice 1", "alice 2"])
    #expect(file.findings == [.indented, .repeatedUser("alice")])
  }

  @Test(arguments: [key(251), oldKey], ["%", " # the blue one", "alice@host:~$ "])
  func trailingTextIsDropped(credential: String, trailer: String) {
    let file = read("alice:\(credential)\(trailer)")
    #expect(file.owners == ["alice 251"])
    #expect(file.findings.first == .trailingText)
  }

  @Test(arguments: [
    (key(1, "es384"), U2FCredential.Flaw.unknownType), ("AAAA,!!,es256,+presence", .badPublicKey),
    ("!" + key(1), .badHandle), ("*,AAAA,es256,+presence", .resident),
  ])
  func aBadEntryDoesNotHideLaterOnes(entry: String, flaw: U2FCredential.Flaw) {
    let file = read("alice:\(entry):\(key(2))")
    #expect(file.owners == ["alice 2"])
    #expect(file.findings == [.flawed(flaw)])
  }

  @Test func aFileFullOfOptionsIsRead() {
    let options = String(repeating: "+pin", count: U2FFile.sizeLimit / 5)
    #expect(read("alice:\(key(1, "es256", options))").entries.map(\.credential.policy) == [.verify])
  }

  @Test func thereIsNoLimitOf24() {
    #expect(read("alice:" + (1...30).map { key($0) }.joined(separator: ":")).entries.count == 30)
  }

  @Test func aNameInANoteStaysText() {
    let notes = read("alice:\(key(1))\u{1b}[2J:\(key(2))").notes
    #expect(notes.first?.description.hasSuffix("\\u{1B}[2J\"") == true)
  }
}
