import KeyGateOS
import KeyGateOpenSSH
import KeyGateProcess

/// Names a host by its key. A name counts only if the person's known hosts have that key under it.
struct HostNames {
  /// A hashed name can only be guessed, and people clone from these without ever configuring them.
  private static let forges = [
    "github.com", "[ssh.github.com]:443", "gitlab.com", "codeberg.org", "bitbucket.org",
  ]

  /// Of the ssh that made the connection.
  let settings: SSHSettings?
  let held: HeldKeys

  /// The host that this ssh was told to reach, as in `db1 (10.0.0.5)`. Nil unless `key` is that host's.
  func destination(having key: SSHPublicKey) -> String? {
    guard let settings, let known = knownHosts(of: key).name(among: settings.knownHostNames)
    else { return nil }
    try? held.noteGuess(known)
    let isAlias = settings.host.lowercased() != known.lowercased()
    return (isAlias ? "\(settings.host.shortened(to: 80)) (\(known))" : known).shortened(to: 300)
  }

  /// Any name that is known for `key`.
  func name(of key: SSHPublicKey) -> String? {
    let guesses = held.guesses + Self.forges + Self.configuredNames
    return knownHosts(of: key).name(guessing: guesses)?.shortened(to: 300)
  }

  /// The way that a forwarded request came. Only the first server is more than a server's word.
  func servers(_ path: [HostBinding]) -> String {
    guard let first = path.first else { return unconfirmedDestination }
    let further = path.dropFirst().map { name(of: $0.key) ?? Self.unnamed($0.key) }
    let claim =
      further.isEmpty ? "" : ", and by its word through \(further.joined(separator: ", "))"
    return nameOfFirstServer(first) + claim.shortened(to: 500)
  }

  /// An old ssh sends no binding, and its server could then send another host's.
  private func nameOfFirstServer(_ binding: HostBinding) -> String {
    guard settings == nil else { return destination(having: binding.key) ?? unconfirmedDestination }
    return held.persistentLogin(on: [binding])?.hostName ?? name(of: binding.key)
      ?? Self.unnamed(binding.key)
  }

  private var unconfirmedDestination: String {
    settings.map { "the ssh that was started for \($0.host.quoted)" } ?? "an unidentified server"
  }

  private func knownHosts(of key: SSHPublicKey) -> KnownHosts {
    let usual = ["\(SSHKeyFile.folder)/known_hosts", "/etc/ssh/ssh_known_hosts"]
    return KnownHosts(of: key, inFiles: Set(usual + (settings?.knownHostsFiles ?? [])).sorted())
  }

  private static func unnamed(_ key: SSHPublicKey) -> String {
    "a server that KeyGate cannot name (\(key.fingerprint ?? "an unknown kind of certificate"))"
  }

  /// The hosts in `~/.ssh/config`, each with every port there. They are only guesses.
  private static var configuredNames: [String] {
    let bytes = regularFile(at: "\(SSHKeyFile.folder)/config", limit: 1 << 20) ?? []
    let lines = textLines(of: bytes).map { $0.lowercased().split { " \t=\"".contains($0) } }
    func values(of keywords: Substring...) -> [String] {
      let words = lines.filter { keywords.contains($0.first ?? "") }.flatMap { $0.dropFirst() }
      return Set(words).map(String.init).sorted()
    }
    let hosts = values(of: "host", "hostname", "hostkeyalias")
    return hosts + values(of: "port").prefix(16).flatMap { port in hosts.map { "[\($0)]:\(port)" } }
  }
}
