import FoundationEssentials
import KeyGateOS
import KeyGateOpenSSH
import KeyGateTestSupport
import Testing

@Suite(.timeLimited, .needsDesk, .needs("ssh-keygen"))
struct KnownHostsTests {
  let desk: Desk

  init() throws {
    desk = try Desk()
    try desk.shell(
      "for name in host other ca; do ssh-keygen -q -t ed25519 -N '' -C '' -f $name; done"
    ).ends(0)
  }

  private func key(_ file: String) throws -> SSHPublicKey {
    try SSHPublicKey(
      Array(Data(base64Encoded: String(desk.home.read(file).split(separator: " ")[1]))!))
  }

  private func knows(_ name: String, _ key: SSHPublicKey, by lines: String) throws -> Bool {
    var text = lines
    for file in ["host", "other", "ca"] {
      text = text.replacing("<\(file)>", with: try desk.home.read(file + ".pub").trimmed)
    }
    return KnownHosts(of: key, in: [Array(text.utf8)]).name(among: [name]) != nil
  }

  @Test(arguments: [
    ("db1", "db1 <host>", true), ("db1", "\u{feff}DB1,db2\t<host> note\r\n", true),
    ("db1", "\r\n# x\r\n  db? <host>\r\n", true), ("[db1]:22", "[db1]:22 <host>", true),
    ("d:22", "[db1]:22 <host>", false), ("db1", "db1 <other>\ndb2 <host>", false),
    ("db1", "#db1 <host>", false),
    ("db1", "db*,!db1 <host>", false), ("db1", "db1 <host>\n@revoked * <host>", false),
    ("db1", "@cert-authority db1 <host>", false), ("db1", "|1|AAAA|AAAA <host>", false),
  ])
  func aKeyHasOnlyTheNamesOfItsOwnLines(name: String, lines: String, isKnown: Bool) throws {
    #expect(try knows(name, key("host.pub"), by: lines) == isKnown)
  }

  @Test func aPatternBearsOutNoGuess() throws {
    try desk.shell("echo \"db1 $(cat host.pub)\" >known && ssh-keygen -H -f known").ends(0)
    let pattern = Array("* \(try desk.home.read("host.pub"))".utf8)
    func name(in files: [UInt8]...) throws -> String? {
      KnownHosts(of: try key("host.pub"), in: files).name(guessing: ["github.com", "db1"])
    }
    #expect(try name(in: pattern) == nil && name(in: pattern, desk.home.bytes("known")) == "db1")
  }

  @Test(arguments: [
    ("-s ca -h -n db1", true), ("-s ca -h -n 'db*'", true), ("-s other -h -n db1", false),
    ("-s ca -n db1", false), ("-s ca -h -n db2", false), ("-s ca -h", false),
    ("-s ca -h -n db1 -V -2d:-1d", false), ("-s ca -h -n db1 -V +1d:+2d", false),
  ])
  func aCertificateMustBeTheAuthoritysForThatHostAndNow(options: String, isKnown: Bool) throws {
    try desk.shell("ssh-keygen -q -I id \(options) host.pub").ends(0)
    let certificate = try key("host-cert.pub")
    #expect(try knows("db1", certificate, by: "@cert-authority * <ca>") == isKnown)
    #expect(try !knows("db1", certificate, by: "@cert-authority * <ca>\n@revoked * <ca>"))
    var forged = certificate.bytes
    forged[forged.count - 40] ^= 1
    #expect(try !knows("db1", SSHPublicKey(forged), by: "@cert-authority * <ca>"))
  }
}
