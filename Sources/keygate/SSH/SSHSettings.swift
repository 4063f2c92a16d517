import Glibc
import KeyGate
import KeyGateOS
import KeyGateProcess
import KeyGateWire

/// What ssh itself makes of the user's arguments and configuration, as `ssh -G` prints it.
struct SSHSettings {
  private static let patience = WaitLimit(timeout: .seconds(30))

  private let ssh: [UInt8]
  private var values: [String: String] = [:]

  /// Nil if ssh refuses them. It says why when it is run for real.
  init?(of arguments: SSHArguments, _ ssh: [UInt8]) throws {
    self.ssh = ssh
    let words = arguments.all.map { String(decoding: $0, as: UTF8.self) }
    let result = try Subprocess(ssh, ["-G"] + words).run(within: Self.patience)
    guard result.succeeded else { return nil }
    for line in result.output.unprotectedText.utf8.split(separator: 0x0a) {
      let parts = line.split(separator: UInt8(ascii: " "), maxSplits: 1).compactMap { String($0) }
      if parts.count == 2 { values[parts[0]] = parts[1] }
    }
  }

  var controlPath: String? { values["controlpath"] }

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
    case let path?: Self.socket(at: path)
    }
  }

  /// Whether ssh starts each agent connection by naming the host key that it verified. Otherwise the
  /// first to name one would be the server. Kerberos can replace the host key.
  var bindsConnections: Bool {
    let banner = (try? Subprocess(ssh, ["-V"]).run(within: Self.patience).complaint) ?? ""
    let version = banner.split { !$0.isNumber }.prefix(2).compactMap { Int($0) }
    return banner.hasPrefix("OpenSSH_") && !version.lexicographicallyPrecedes([8, 9])
      && values["gssapikeyexchange"] != "yes"
  }

  private static func socket(at path: String) -> String? {
    path.hasPrefix("$") ? variable(String(path.dropFirst())) : path
  }
}

extension Descriptor {
  /// Nil unless an agent listens there.
  static func agent(at path: String?) -> Descriptor? {
    path.flatMap { try? unixSocket(at: $0, connect) }
  }
}
