import FoundationEssentials
import KeyGate
import KeyGateEveryday
import KeyGateTestSupport
import Testing

@Suite(.timeLimited) struct OneTimeCodeTests {
  private func code(_ secret: String, at time: Int) throws -> String {
    let seed = try OneTimeSeed(in: SecretBytes(secret), named: "A")
    return try OneTimeCode(seed, at: Date(timeIntervalSince1970: Double(time))).digits
  }

  /// Appendix B, whose seeds are "1234567890" repeated to 20, 32 and 64 bytes.
  @Test(arguments: [
    (59, ["94287082", "46119246", "90693936"]),
    (1_111_111_109, ["07081804", "68084774", "25091201"]),
    (1_111_111_111, ["14050471", "67062674", "99943326"]),
    (1_234_567_890, ["89005924", "91819424", "93441116"]),
    (2_000_000_000, ["69279037", "90698825", "38618901"]),
    (20_000_000_000, ["65353130", "77737706", "47863826"]),
  ])
  func theTableOfRFC6238(time: Int, codes: [String]) throws {
    let ten = "GEZDGNBVGY3TQOJQ"
    let seeds = [
      ("SHA1", ten + ten), ("SHA256", ten + ten + ten + "GEZA%3D%3D%3D%3D"),
      ("sha512", String(repeating: ten, count: 6) + "GEZDGNA="),
    ]
    let made = try seeds.map {
      try code("otpauth://totp/x?digits=8&algorithm=\($0)&secret=\($1)", at: time)
    }
    #expect(made == codes)
  }

  @Test(.needsDesk, .needs("oathtool")) func anySeedGivesWhatOathtoolGives() throws {
    let desk = try Desk()
    var random = Seeded(state: 6238)
    let alphabet = Array("ABCDEFGHIJKLMNOPQRSTUVWXYZ234567")
    for _ in 0..<40 {
      let size = [16, 26, 32, 52, 160].randomElement(using: &random)!
      let seed = String((1..<size).map { _ in alphabet.randomElement(using: &random)! }) + "A"
      let hash = ["SHA1", "SHA256", "SHA512"].randomElement(using: &random)!
      let (digits, period) = (
        Int.random(in: 6...8, using: &random), Int.random(in: 1...90, using: &random)
      )
      let time = Int.random(in: 0...4_000_000_000, using: &random)
      let link =
        "otpauth://totp/a?secret=\(seed)&algorithm=\(hash)&digits=\(digits)&period=\(period)"
      let theirs = try desk.shell(
        "oathtool -b --totp=\(hash) -d \(digits) -s \(period) -N @\(time) \(seed)")
      #expect(try code(link, at: time) + "\n" == theirs.ends(0).out)
    }
  }

  @Test(arguments: [
    "GEZDGNBVGY3TQOJQGEZDGNBVGY3TQOJQ", "gezd gnbv gy3t qojq gezd gnbv gy3t qojq\r\n\r\n",
    "password\r\nuser: me\r\notp: OTPAUTH://TOTP/A%20B:me?issuer=A&Secret=gezdgnbvgy3tqojqgezdgnbvgy3tqojq \r\n",
  ])
  func aSeedIsReadAsPeopleSaveIt(secret: String) throws {
    #expect(try code(secret, at: 59) == "287082")
  }

  @Test(arguments: [
    "", "hunter", "GEZDGNBVGY3TQOJQ1", "GEZDGNBVGY3TQOJQ\nnotes", "otpauth://", "otpauth://totp/x",
    "otpauth://hotp/x?secret=GEZDGNBV", "otpauth://totp/x?secret=GEZDGNBV&period=0",
    "otpauth://totp/x?secret=GEZDGNBV&digits=99", "otpauth://totp/x?secret=GEZDGNBV&algorithm=MD5",
    "otpauth://totp/x?secret=GEZDGNBV&encoder=steam", "otpauth://totp/x?secret=%",
    "otpauth://totp/x?secret=GEZDGNBV\notpauth://totp/y?secret=GEZDGNBW",
  ])
  func anythingElseIsRefusedWithoutBeingShown(secret: String) throws {
    do {
      Issue.record("\(try code(secret, at: 59)) is no code")
    } catch let error as KeyGateError {
      #expect(error.code == .invalidInput && !error.description.contains("GEZD"))
    }
  }

  @Test(.needsDesk, .needs("age", "oathtool")) func theCommandPrintsThePresentCode() throws {
    let at = try VaultDesk(["web/a": "pw\notpauth://totp/a?secret=JBSWY3DPEHPK3PXP\n"])
    let checking =
      "code=$(keygate secret otp web/a) && oathtool -b --totp -w 2 JBSWY3DPEHPK3PXP $code"
    try at.run(checking).ends(0, "Make a one-time code", "Secrets: web/a")
    try at.openEverydayLease(by: "web/a")
    try at.run(checking, touches: 0)
  }
}
