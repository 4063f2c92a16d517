import KeyGateTestSupport
import Testing

extension SSHDesk {
  /// With the key `~/.ssh/id`, KeyGate's agent and these servers.
  static func ready(
    _ build: Build = .debian, key options: String = "-t ed25519-sk", servers: String...
  ) throws -> SSHDesk {
    let ssh = try SSHDesk(build)
    try ssh.makeKey(".ssh/id", options)
    for server in servers { try ssh.startServer(server) }
    try ssh.startAgent()
    return ssh
  }

  @discardableResult
  func shell(_ script: String) throws -> Outcome { try desk.shell(script) }

  /// A script on a terminal, with all its output there.
  func onTerminal(_ script: String) throws -> Child {
    try desk.launch(["sh", "-c", "exec >&0 2>&0; " + script], columns: 200)
  }

  /// Signs a small file.
  static func signing(with key: String = ".ssh/id", namespace: String = "file") -> String {
    "echo text | ssh-keygen -q -Y sign -n \(namespace) -f \(key).pub"
  }

  /// What the log says was signed. It must verify.
  var signed: [String] {
    get throws {
      let entries = try desk.run("log", "--verify", "--json").ends(0).json.entries ?? []
      let signed = entries.filter { $0.event == "signed" }
      #expect(signed.allSatisfy { $0.verdict == "verified" })
      return signed.compactMap(\.summary)
    }
  }

  func fingerprint(_ path: String) throws -> String {
    String(try require("ssh-keygen -lf \(path).pub").out.split(separator: " ")[1])
  }
}
