import FoundationEssentials
import Glibc
import KeyGateOS
import KeyGateOpenSSH
import KeyGateTestSupport
import KeyGateWire

/// Sends the agent what no OpenSSH would.
struct RawAgentClient {
  private let home: Home
  private let socket: Descriptor

  /// With no `path`, it connects to the desk's agent itself.
  init(_ ssh: SSHDesk, at path: String? = nil) throws {
    home = ssh.home
    socket = try Descriptor.unixSocket(at: path ?? ssh.desk.environment["SSH_AUTH_SOCK"]!, connect)
  }

  /// The type of the reply.
  func ask(_ kind: AgentMessage.Kind, _ fields: [UInt8]) throws -> AgentMessage.Kind? {
    try AgentMessage(kind, fields).send(to: socket)
    return try AgentMessage(from: socket, by: .now + .seconds(60), nil).kind
  }

  func publicKey(of path: String) throws -> [UInt8] {
    Array(Data(base64Encoded: String(try home.read(path + ".pub").split(separator: " ")[1]))!)
  }

  /// An Ed25519 key and its comment, as `ssh-add` sends them.
  func privatePart(of path: String) throws -> [UInt8] {
    let identity = try SSHKeyFile(parsing: home.bytes(path), name: "").identity!
    let handle = Array(identity.credential.id).withLength
    let rest = "".sshString + "me".sshString
    return identity.publicKey.bytes + [identity.flags.rawValue] + handle + rest
  }

  /// The signature in it is false.
  func bind(to host: String, session: String, forwarding: Bool) throws -> AgentMessage.Kind? {
    let signature = "ssh-ed25519".sshString + [UInt8](repeating: 1, count: 64).withLength
    let parts = [
      HostBinding.extensionName.sshString, try publicKey(of: host + "/host").withLength,
      session.sshString, signature.withLength, [forwarding ? 1 : 0],
    ]
    return try ask(.extensionRequest, Array(parts.joined()))
  }

  /// A login with `~/.ssh/id`. With `host`, the signed bytes hold that host's key.
  func logIn(as user: String = "alice", session: String, to host: String? = nil) throws
    -> AgentMessage.Kind?
  {
    let key = try publicKey(of: ".ssh/id").withLength
    let method = host == nil ? "publickey" : "publickey-hostbound-v00@openssh.com"
    let hostKey = try host.map { try publicKey(of: $0 + "/host").withLength } ?? []
    let parts = [
      session.sshString, [50], user.sshString, "ssh-connection".sshString, method.sshString, [1],
      "sk-ssh-ed25519@openssh.com".sshString, key, hostKey,
    ]
    return try ask(.sign, key + Array(parts.joined()).withLength + [0, 0, 0, 0])
  }
}
