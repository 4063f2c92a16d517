import FoundationEssentials
import Glibc
import KeyGateOS
import KeyGateProcess
import KeyGateProof

/// A file that `ssh-keygen` made for a security key. KeyGate only ever reads one.
package struct SSHKeyFile: Sendable {
  private static let sizeLimit = 16 << 10
  private static let countLimit = 64
  private static let firstLine = "-----BEGIN OPENSSH PRIVATE KEY-----"

  /// As the person would type it.
  package let name: String
  /// What is public of it, which no passphrase hides.
  package let credential: Credential
  /// Nil if the file has a passphrase.
  package let identity: SSHIdentity?

  /// The person's folder of SSH files.
  package static var folder: String {
    (variable("HOME") ?? Account(id: geteuid())?.home ?? "") + "/.ssh"
  }

  /// Those directly in `folder`. As ssh does, it passes over a file that others can read.
  package static func all() -> [SSHKeyFile] {
    let files = namesInFolder(folder).compactMap { name -> SSHKeyFile? in
      let path = "\(folder)/\(name)"
      var status = stat()
      guard stat(path, &status) == 0, status.st_mode & 0o077 == 0,
        let bytes = regularFile(at: path, limit: sizeLimit)
      else { return nil }
      return try? SSHKeyFile(parsing: bytes, name: "~/.ssh/\(name)")
    }
    return Array(files.prefix(countLimit))
  }

  /// The format is that of OpenSSH's PROTOCOL.key. It throws for any other kind of key.
  package init(parsing bytes: [UInt8], name: String) throws {
    let lines = textLines(of: bytes).map(\.trimmed).drop(while: \.isEmpty)
    guard lines.first == Self.firstLine,
      let body = Data(base64Encoded: lines.dropFirst().prefix { !$0.hasPrefix("-") }.joined())
    else { throw MalformedSSHData() }
    var reader = SSHReader(Array(body))
    try reader.expect(Array("openssh-key-v1\0".utf8))
    let cipher = try reader.text()
    // How a passphrase becomes the cipher's key.
    _ = try (reader.string(), reader.string())
    let oneKey: UInt32 = 1
    try reader.expect(oneKey.bigEndianBytes)
    self.name = name
    credential = try Credential(sshKey: reader.string(), id: nil)
    guard credential.isForSSH else { throw MalformedSSHData() }
    guard cipher == "none" else {
      identity = nil
      return
    }
    var secret = try reader.nested()
    // Two numbers that would show a wrong passphrase.
    _ = try secret.longNumber()
    identity = try SSHIdentity(reading: &secret)
    guard identity?.publicKey.bytes == credential.sshKey else { throw MalformedSSHData() }
  }
}
