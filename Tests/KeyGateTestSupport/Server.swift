import FoundationEssentials
import Glibc
import KeyGate
import KeyGateOS

/// A Debian 13 server that `Tests/Server/boot` runs on the loopback address. The desk is the laptop,
/// and reaches it by name with `-F ssh_config`.
package final class Server {
  /// Runs a command through sudo with the password, whatever else the stack asks for.
  package static let sudoWithPassword = "echo correct-horse | sudo -S -p ''"

  package let name: String
  package let port: UInt16
  private let desk: Desk
  private let boot: Child
  private let firstProcess: String

  package init(_ name: String, reachedFrom desk: Desk) throws {
    self.name = name
    self.desk = desk
    port = try Self.freePort()
    if !desk.home.has("login") {
      try desk.shell("ssh-keygen -q -t ed25519 -N '' -f login")
      try desk.home.write("ssh_config", "")
    }
    let host = """
      Host \(name)
        HostName 127.0.0.1
        Port \(port)
        User alice
        IdentityFile \(desk.home["login"])
        UserKnownHostsFile \(desk.home["known_hosts"])
        StrictHostKeyChecking accept-new
        LogLevel ERROR

      """
    try desk.home.write("ssh_config", desk.home.read("ssh_config") + host)
    // The desk's variables lead to the virtual key, and to a home that holds no root to boot from.
    let cache = ["HOME", "XDG_CACHE_HOME"].compactMap { name in
      ProcessInfo.processInfo.environment[name].map { "\(name)=\($0)" }
    }
    boot = try desk.launch(
      ["env", "--ignore-environment", "PATH=/usr/sbin:/usr/bin:/sbin:/bin"] + cache + [
        FileManager.default.currentDirectoryPath + "/Tests/Server/boot", Desk.programs, "\(port)",
        desk.home["login.pub"],
      ]
    ).awaits("booted as ").awaits(" .")
    firstProcess = String(boot.err.split(separator: " ").dropLast().last ?? "")
  }

  /// Where this process sees a path of the server.
  package func path(_ inside: String) -> String { "/proc/\(firstProcess)/root\(inside)" }

  /// As root at the server's console.
  @discardableResult
  package func console(_ script: String, input: String? = nil) throws -> Outcome {
    try desk.launch(
      [
        "env", "--ignore-environment", "PATH=/usr/sbin:/usr/bin", "nsenter", "--target",
        firstProcess,
        "--mount", "--pid", "sh", "-c", script,
      ], input: input.map { Array($0.utf8) }
    ).wait()
  }

  /// `keygate ssh`, with `flags` before the host.
  package func start(_ script: String, _ flags: [String] = [], onTerminal: Bool = false) throws
    -> Child
  {
    let terminal = onTerminal ? ["-t"] : []
    let redirection = onTerminal ? ["sh", "-c", "exec \"$@\" >&0 2>&0", "sh"] : []
    return try desk.launch(
      redirection + [Desk.keygate, "ssh", "-F", "ssh_config"] + terminal + flags + [name, script],
      columns: onTerminal ? 200 : nil)
  }

  @discardableResult
  package func run(_ script: String, _ flags: String...) throws -> Outcome {
    try start(script, flags).wait()
  }

  /// Enrols the laptop's key for alice, and then lets it pass sudo.
  package func setUp(_ mode: String = "--passwordless --policy touch") throws {
    let sudo = Self.sudoWithPassword
    let outcome = try run(
      "\(sudo) keygate enroll --system --remote --name blue && \(sudo) keygate pam enable sudo --remote \(mode)"
    )
    guard outcome.status == 0 else { throw RigError(description: "\(outcome)") }
  }

  /// The service listens only while a rule exists.
  package func startRuleService() throws {
    try console(
      """
      printf 'callers = alice\\nrun = /usr/bin/true\\n' >/etc/keygate/rules/nothing
      until [ -S /run/keygate/rules.socket ]; do sleep 0.01; done
      """)
  }

  static func freePort() throws -> UInt16 {
    let probe = try Descriptor(socket(AF_INET, Int32(SOCK_STREAM.rawValue), 0))
    var address = sockaddr_in()
    address.sin_family = sa_family_t(AF_INET)
    var size = socklen_t(MemoryLayout.size(ofValue: address))
    try withUnsafeMutableBytes(of: &address) { bytes in
      let start = bytes.baseAddress!.assumingMemoryBound(to: sockaddr.self)
      try systemCall { bind(probe.raw, start, size) }
      try systemCall { getsockname(probe.raw, start, &size) }
    }
    return UInt16(bigEndian: address.sin_port)
  }
}
