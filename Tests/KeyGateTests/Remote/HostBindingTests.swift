import KeyGateMonitor
import KeyGateOS
import KeyGateOpenSSH
import KeyGateRemote
import Testing

/// No OpenSSH that Debian has makes these keys, so their fields are as its source gives them.
struct HostBindingTests {
  private func strings(_ texts: String...) -> [UInt8] {
    texts.flatMap { Array($0.utf8).withLength }
  }

  private func hostKey(of key: [UInt8]) throws -> String? {
    let fields = strings(HostBinding.extensionName) + key.withLength + strings("id", "signature")
    return try HostBinding(AgentMessage(.extensionRequest, fields + [1])).key.fingerprint
  }

  @Test(arguments: [
    ("ssh-mldsa44-ed25519", ["key"]), ("sk-ssh-ed25519", ["key", "ssh:"]),
    ("sk-ecdsa-sha2-nistp256", ["nistp256", "point", "ssh:"]),
  ])
  func aCertificateHasTheFingerprintOfItsKey(type: String, fields: [String]) throws {
    let own = fields.flatMap { strings($0) }
    let certificate = strings("\(type)-cert-v01@openssh.com", "nonce") + own + strings("", "", "id")
    let plain = strings("\(type)@openssh.com") + own
    #expect(try hostKey(of: certificate) == sshFingerprint(ofKey: plain))
    #expect(try hostKey(of: plain) == sshFingerprint(ofKey: plain))
  }

  @Test(arguments: ["ssh-new-cert-v01@openssh.com", "ssh-new-cert"])
  func anUnknownCertificateHasNone(type: String) throws {
    #expect(try hostKey(of: strings(type, "nonce", "key", "more", "id")) == nil)
  }
}
