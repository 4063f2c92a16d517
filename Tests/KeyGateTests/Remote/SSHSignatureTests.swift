import FoundationEssentials
import KeyGateOS
import KeyGateOpenSSH
import KeyGateProof
import Testing

struct SSHSignatureTests {
  @Test(arguments: [(33, true), (34, false)])
  func anIntegerTooLongForP256IsRefused(length: Int, isRead: Bool) {
    let credential = Credential(
      id: Data([0]), relyingParty: "ssh:", algorithm: .es256, publicKey: Data(count: 64))
    let integer = [UInt8](repeating: 1, count: length).withLength
    let flagsAndCounter: [UInt8] = [1, 0, 0, 0, 1]
    let signature = credential.sshType.sshString + (integer + integer).withLength + flagsAndCounter
    #expect(((try? credential.assertion(fromSSH: signature)) != nil) == isRead)
  }
}
