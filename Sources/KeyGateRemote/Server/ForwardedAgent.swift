import CForwardedAgent
import Glibc
import KeyGateOS
import KeyGateOpenSSH
import KeyGateProof

/// The agent socket that sshd forwards, for one request. Its user can put anything behind it.
package struct ForwardedAgent {
  private let socket: Descriptor
  private let deadline: ContinuousClock.Instant
  private let cancellation: Cancellation

  /// Connects to this login's socket with the rights of `user`. Nil if there is none that is alive.
  package static func connect(as user: uid_t) -> Descriptor? {
    try? Descriptor(keygate_connect_to_forwarded_agent(user))
  }

  /// `timeout` covers every message together.
  package init(_ socket: Descriptor?, timeout: Duration, _ cancellation: Cancellation) throws {
    guard let socket else { throw KeyGateError.nothingForwarded }
    self.socket = socket
    self.cancellation = cancellation
    deadline = .now + timeout
  }

  /// Asks `keygate ssh`, in one round trip. A refusal is thrown.
  package func ask(_ request: ServerRequest) throws -> LaptopReply {
    let answer = try exchange(AgentMessage(.extensionRequest, carrying: request))
    guard answer.kind == .extensionReply else { throw KeyGateError.otherAgent }
    let reply = try answer.carried(LaptopReply.self)
    if case .refused(let refusal) = reply { throw refusal }
    return reply
  }

  /// The public keys that an ssh-agent holds.
  package func keys() throws -> [[UInt8]] {
    try exchange(AgentMessage(.listKeys)).listedKeys.map(\.key)
  }

  /// Has an ssh-agent sign. Nil if it refuses, for which it gives no reason.
  package func sign(_ data: [UInt8], with credential: Credential) throws -> Assertion? {
    let noFlags = UInt32(0).bigEndianBytes
    let answer = try exchange(
      AgentMessage(.sign, credential.sshKey.withLength + data.withLength + noFlags))
    guard answer.kind == .signature else { return nil }
    var reader = SSHReader(answer.fields)
    return try credential.assertion(fromSSH: reader.string())
  }

  private func exchange(_ message: AgentMessage) throws -> AgentMessage {
    do {
      try message.send(to: socket)
      return try AgentMessage(from: socket, by: deadline, cancellation)
    } catch let error as SystemError {
      throw error.code == ETIMEDOUT ? KeyGateError.silentAgent : .lostAgent
    }
  }
}

extension MalformedSSHData: DescribedError {
  package var error: KeyGateError { .garbledAgent }
}

extension KeyGateError {
  private static let reconnect = "Connect with `keygate ssh`, or for an OpenSSH key with `ssh -A`."

  package static let nothingForwarded = Self(
    .noKey, "No security key is forwarded to this login.",
    hint: "\(reconnect) If you did, see that the SSH server allows agent forwarding.")
  fileprivate static let otherAgent = Self(
    .noKey, "The forwarded agent has no key that is enrolled here.", hint: reconnect)
  fileprivate static let silentAgent = Self(
    .cancelled, "No answer came from your computer in time.",
    hint: "Try again, and touch the key while it blinks.")
  fileprivate static let lostAgent = Self(
    .unplugged, "The connection to your computer's key ended.", hint: reconnect)
  package static let garbledAgent = Self(
    .keyFault, "The forwarded agent's answer could not be understood.",
    hint: "Use the same release of KeyGate on both machines.")
}
