import Foundation
import KeyGate
import KeyGateEnrollment
import KeyGateOS
import KeyGateSimulator
import KeyGateTestSupport
import Testing

/// Imports what Debian's pamu2fcfg writes, and then unlocks with it.
@Suite(.timeLimited, .needsDesk, .needs("pamu2fcfg")) struct ImportTests {
  private let desk: Desk
  private let key: VirtualKey
  private let me: Account
  private let usualFile = ".config/Yubico/u2f_keys"

  init() throws {
    desk = try Desk()
    key = try desk.plug { $0.algorithms = [.es256, .edDSA, .rs256] }
    me = try #require(Account(id: geteuid()))
  }

  private func pamu2fcfg(_ flags: String = "") throws -> String {
    try desk.shell("pamu2fcfg \(flags)").ends(0).out
  }

  private func importing(_ text: String, _ flags: String...) throws -> Outcome {
    try desk.home.write(usualFile, text)
    return try desk.run(["import-u2f"] + flags)
  }

  @Test(arguments: ["es256", "rs256"]) func anImportedKeyUnlocks(type: String) throws {
    try importing(pamu2fcfg("-t \(type)")).ends(0, "\(type), policy touch", "cannot open secrets")
    try desk.run("unlock").ends(0)
    key.clearRecord()
    try desk.run("import-u2f").ends(0, "enrolled already")
    #expect(try desk.keyNames == ["pam_u2f"] && key.touchCount == 0)
  }

  /// Debian 12's pamu2fcfg predates EdDSA, so the line is put together from fido2-cred's output.
  @Test(.needs("fido2-cred")) func anEdDSAKeyUnlocks() throws {
    let zeros = Data(count: 32).base64EncodedString()
    let made = try desk.shell(
      "printf '%s\\n' \(zeros) pam://there me \(zeros) | fido2-cred -M /dev/hidraw0 eddsa | fido2-cred -V eddsa"
    ).ends(0).out.split(separator: "\n")
    let publicKey = try #require(Data(base64Encoded: String(made[2]))).suffix(32)
      .base64EncodedString()
    try importing("\(me.name):\(made[0]),\(publicKey),eddsa,+presence", "--origin", "pam://there")
      .ends(0)
    try desk.run("unlock").ends(0)
  }

  @Test func anOldEntryUnlocks() throws {
    let parts = try pamu2fcfg("-n").dropFirst().split(separator: ",")
    let handle = String(
      parts[0].filter { $0 != "=" }.map { $0 == "+" ? "-" : $0 == "/" ? "_" : $0 })
    let point = try #require(Data(base64Encoded: String(parts[1]))).map {
      String(format: "%02x", $0)
    }
    try importing("\(me.name):\(handle),04\(point.joined())\r\n").ends(0)
    try desk.run("unlock").ends(0)
  }

  @Test func aPINOptionStaysThePolicy() throws {
    let line = try pamu2fcfg("--pin-verification")
    key.configuration.pin = "1234"
    try importing(line).ends(0, "policy verify")
    try desk.run("unlock").ends(4, "PIN")
    try desk.answerPIN("1234")
    try desk.run("unlock").ends(0)
  }

  @Test func aWrongOriginCanBePutRight() throws {
    try importing(pamu2fcfg("-o pam://there -i pam://there")).ends(0, "--origin")
    try desk.run("unlock").ends(5)
    // No enrolled credential can approve now, so the way on is a reset.
    try desk.succeed(["reset", "--yes"])
    try desk.run("import-u2f", "--origin", "pam://there").ends(0)
    try desk.run("unlock").ends(0)
  }

  @Test func anotherUsersKeyOnTheSameLineIsNotImported() throws {
    let mine = try pamu2fcfg()
    key.unplug()
    try desk.plug()
    try importing(mine + pamu2fcfg("-u mallory")).ends(
      0, "run together", "another user, \"mallory\"")
    try desk.run("unlock").ends(5)
  }

  @Test func anEnrolledKeyMustApprove() throws {
    let line = try pamu2fcfg()
    key.unplug()
    let enrolled = try desk.enroll()
    enrolled.configuration.touch = .decline
    try importing(line).ends(1)
    #expect(try desk.keyNames == ["main"])
    enrolled.configuration.touch = .now
    try importing(line).ends(0)
    #expect(try desk.keyNames == ["main", "pam_u2f"])
  }

  @Test func aFileWithNothingToImportSaysWhy() throws {
    let offCurve = Data(repeating: 1, count: 64).base64EncodedString()
    try desk.run("import-u2f").ends(1, usualFile, "No such file")
    try importing("").ends(1, "no usable key")
    try importing("\(me.name):AAAA,\(offCurve),es256,").ends(1, "line 1", "damaged public key")
    try importing("-----BEGIN OPENSSH").ends(1, "sshformat")
    try importing("a\0b\0").ends(1, "UTF-8")
    try importing(String(repeating: "a", count: U2FFile.sizeLimit + 1)).ends(1, "1 MiB")
    #expect(!desk.home.has(Home.keys))
  }

  @Test func rootReadsOnlyAPlainFileOfTheUsers() throws {
    try desk.home.write("plain", "")
    try desk.home.write("shared", "", mode: 0o666)
    symlink("plain", desk.home["link"])
    mkfifo(desk.home["fifo"], 0o600)
    _ = try U2FFile(at: desk.home["plain"], for: me)
    for name in ["shared", "link", "fifo"] {
      #expect(throws: KeyGateError.self) { try U2FFile(at: desk.home[name], for: me) }
    }
  }
}
