import KeyGateOS

/// ssh's statement of which host an agent connection leads to: OpenSSH's `session-bind`.
///
/// Anyone who can reach a host can get a valid one for it. So only its place on the connection tells
/// who sent it: the first is from the ssh on this machine, and a later one is a server's word.
package struct HostBinding: Sendable {
  package static let extensionName = "session-bind@openssh.com"

  package let key: SSHPublicKey
  /// False where the connection is for logging in.
  package let isForwarding: Bool
  package let sessionID: [UInt8]
  private let signature: [UInt8]

  package init(_ message: AgentMessage) throws {
    var reader = SSHReader(message.fields)
    _ = try reader.text()
    key = try SSHPublicKey(reader.string())
    sessionID = try reader.string()
    signature = try reader.string()
    isForwarding = try reader.byte() != 0
    try reader.checkIsAtEnd()
  }

  /// Whether that session is with the holder of `key`. It does not say who is at the other end.
  package var isSignedByHost: Bool { key.hasSigned(sessionID, with: signature) }
}
