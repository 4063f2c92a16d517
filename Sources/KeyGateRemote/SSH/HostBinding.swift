import FoundationEssentials
import KeyGateFIDO
import KeyGateOS

/// ssh's statement of which host an agent connection leads to: OpenSSH's `session-bind`.
///
/// Its signature is not checked again here. ssh has checked the first one, and anyone who can reach
/// a host can get a valid one for it, so a later one is no more than the server's word either way.
package struct HostBinding: Sendable {
  package static let extensionName = "session-bind@openssh.com"

  /// The host key's fingerprint.
  package let hostKey: String
  /// False where the connection is for logging in.
  package let isForwarding: Bool

  package init(_ message: AgentMessage) throws {
    var reader = SSHReader(message.fields)
    _ = try reader.text()
    hostKey = try fingerprint(ofKey: Self.withoutCertificate(reader.string()))
    // The session's id, and the signature.
    _ = try (reader.string(), reader.string())
    isForwarding = try reader.byte() != 0
    try reader.checkIsAtEnd()
  }

  /// A certificate starts with a nonce and then the key's own fields.
  private static func withoutCertificate(_ key: [UInt8]) throws -> [UInt8] {
    let suffix = "-cert-v01@openssh.com"
    var reader = SSHReader(key)
    let type = try reader.text()
    guard type.hasSuffix(suffix) else { return key }
    let plainType = String(type.dropLast(suffix.count))
    _ = try reader.string()
    let count = plainType == "ssh-ed25519" ? 1 : 2
    return try plainType.sshString + (0..<count).flatMap { _ in try reader.string().withLength }
  }
}

/// As `ssh-keygen -l` prints it.
package func fingerprint(ofKey key: [UInt8]) throws -> String {
  "SHA256:" + (try sha256Bytes(Data(key))).base64EncodedString().filter { $0 != "=" }
}
