import Glibc
import KeyGateOS
import KeyGateProcess
import KeyGateProof

/// What ssh itself makes of the user's arguments and configuration, as `ssh -G` prints it.
struct SSHSettings {
  /// A socket's path has 107 bytes, and ssh adds 17 while it sets one up.
  private static let controlPathLimit = 90

  let arguments: SSHArguments
  /// As the user named it.
  let host: String
  private let ssh: [UInt8]
  private let values: [String: String]

  /// Nil if no host is named, so that ssh connects to nothing. With a host, failing to learn the
  /// settings is an error: plain ssh could forward the whole of an agent.
  init?(of words: [[UInt8]], _ ssh: [UInt8]) throws {
    try self.init(of: words, ssh, within: .seconds(3600)) { arguments in
      // That keeps `-v` from saying everything twice. ssh takes no log file together with `-y`.
      let quiet = arguments.isVerbose && !arguments.logsToSyslog ? ["-E", "/dev/null"] : []
      var query = Subprocess(ssh, ["-G"] + quiet + Self.texts(arguments.all))
      // A `Match exec` may ask the user something.
      query.staysInJob = true
      query.sharesErrors = true
      return query
    }
  }

  /// The settings of an ssh that runs already. Finding them writes to no log file, and runs no
  /// `Match exec` again: each counts as false.
  init?(ofRunning words: [[UInt8]]) {
    guard let ssh = ProgramSearch.helper("ssh"), let noShell = ProgramSearch.helper("false") else {
      return nil
    }
    try? self.init(of: words, ssh, within: .seconds(2)) { arguments in
      let unlogged = arguments.adding(options: [], flags: ["-E", "/dev/null"])
      var query = Subprocess(ssh, ["-G"] + Self.texts(unlogged))
      query.variables["SHELL"] = String(decoding: noShell, as: UTF8.self)
      return query
    }
  }

  private init?(
    of words: [[UInt8]], _ ssh: [UInt8], within timeout: Duration,
    _ query: (SSHArguments) -> Subprocess
  ) throws {
    self.ssh = ssh
    arguments = SSHArguments(words) { Self.has(version: [9, 4], ssh) }
    guard let named = arguments.host else { return nil }
    let result = try query(arguments).run(within: WaitLimit(timeout: timeout))
    guard result.succeeded else {
      throw KeyGateError(
        .invalidInput, "ssh did not accept its arguments or its configuration, so it was not run.",
        hint: "`ssh -G` with the same arguments says why.")
    }
    var values: [String: String] = [:]
    for line in result.output.unprotectedText.utf8.split(separator: 0x0a) {
      let parts = line.split(separator: UInt8(ascii: " "), maxSplits: 1).compactMap { String($0) }
      if parts.count == 2 { values[parts[0]] = parts[1] }
    }
    self.values = values
    host = values["host"] ?? named
  }

  /// The names under which ssh looks the host up among the known hosts.
  var knownHostNames: [String] {
    if let alias = values["hostkeyalias"] { return [alias] }
    let name = values["hostname"] ?? host
    guard let port = values["port"], port != "22" else { return [name] }
    return ["[\(name)]:\(port)", name]
  }

  /// ssh prints several with a space between them, and a path with a space in it as it is.
  var knownHostsFiles: [String] {
    ["userknownhostsfile", "globalknownhostsfile"].compactMap { values[$0] }
      .flatMap { [$0] + $0.split(separator: " ").map(String.init) }
  }

  /// Whether ControlPersist keeps the connection open after this ssh has ended.
  var persists: Bool { values["controlpersist"] != "no" }

  /// A shared connection forwards what its first user chose, so `keygate ssh` shares none with plain ssh.
  var controlPath: String? {
    values["controlpath"].map { $0 + ".kg" }.flatMap {
      $0.utf8.count <= Self.controlPathLimit ? $0 : nil
    }
  }

  /// The agent that ssh logs in with.
  var loginAgent: String? {
    switch values["identityagent"] {
    case "none": nil
    case nil, "SSH_AUTH_SOCK": variable("SSH_AUTH_SOCK")
    case let path?: Self.socket(at: path)
    }
  }

  /// The agent that the user asked ssh to forward, if any.
  var forwardedAgent: String? {
    switch values["forwardagent"] {
    case nil, "no": nil
    case "yes": loginAgent
    // ssh prints a path even where an earlier line has turned forwarding off.
    case let path?: arguments.forwardsAgent == true ? Self.socket(at: path) : nil
    }
  }

  /// Whether ssh starts each agent connection by naming the host key that it verified. Otherwise the
  /// first to name one would be the server. Kerberos can replace the host key.
  var bindsConnections: Bool {
    Self.has(version: [8, 9], ssh) && values["gssapikeyexchange"] != "yes"
  }

  private static func has(version least: [Int], _ ssh: [UInt8]) -> Bool {
    let result = try? Subprocess(ssh, ["-V"]).run(within: WaitLimit(timeout: .seconds(30)))
    guard let banner = result?.complaint, banner.hasPrefix("OpenSSH_") else { return false }
    return !banner.split { !$0.isNumber }.prefix(2).compactMap { Int($0) }
      .lexicographicallyPrecedes(least)
  }

  private static func texts(_ words: [[UInt8]]) -> [String] {
    words.map { String(decoding: $0, as: UTF8.self) }
  }

  private static func socket(at path: String) -> String? {
    path.hasPrefix("$") ? variable(String(path.dropFirst())) : path
  }
}
