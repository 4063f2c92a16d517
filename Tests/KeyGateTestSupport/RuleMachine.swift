import FoundationEssentials
import Glibc
import KeyGateOS
import KeyGateSimulator

/// The real rule service in a private mount namespace, with the users of `Tests/private-users`.
/// alice has one key, and a root-held vault with `prod/token`. Only root can reach the key.
package final class RuleMachine {
  package static let token = "s3cr3t-t0ken-value"
  package static let pin = "4711"

  package let desk: Desk
  package let key: VirtualKey
  package let service: Child
  /// What the root-held vault's `secret init` printed.
  package private(set) var recoveryKey = ""

  package init() throws {
    desk = try Desk()
    key = try desk.plug { $0.pin = Self.pin }
    try desk.answerPIN(Self.pin)
    service = try desk.launch([
      FileManager.default.currentDirectoryPath + "/Tests/private-users", Desk.programs,
      "/run/programs/keygate-rulesd",
    ])
    try eventually("the service: \(service.err)") {
      ProcessStatus(of: service.id)?.name == "keygate-rulesd"
    }
    try asRoot("keygate enroll --system --user alice --name main")
    recoveryKey = try asRoot("keygate secret init --system --user alice --policy touch").out
    try store("prod/token", Self.token)
  }

  /// Where this process sees a path of the machine.
  package func path(_ inside: String) -> String { "/proc/\(service.id)/root\(inside)" }

  /// The words that run a program as `user`, under no_new_privs and with none of the desk's variables.
  package func prefix(for user: String) -> [String] {
    let enter = ["nsenter", "--target", "\(service.id)", "--mount"]
    guard let index = ["alice", "bob", "deploy"].firstIndex(of: user) else { return enter }
    return enter + [
      "setpriv", "--reuid", user, "--regid", user, "--init-groups", "--no-new-privs",
      "env", "--ignore-environment", "--chdir=/var/home/\(user)", "HOME=/var/home/\(user)",
      "PATH=/run/programs:/run/bin:/usr/bin:/bin", "XDG_RUNTIME_DIR=/run/user/\(61001 + index)",
      "TERM=xterm",
    ]
  }

  package func start(
    _ script: String, as user: String = "alice", input: String? = nil, onTerminal: Bool = false
  ) throws -> Child {
    try desk.launch(
      prefix(for: user) + ["sh", "-c", script], input: input.map { Array($0.utf8) },
      columns: onTerminal ? 200 : nil)
  }

  @discardableResult
  package func run(_ script: String, as user: String = "alice", input: String? = nil) throws
    -> Outcome
  {
    try start(script, as: user, input: input).wait()
  }

  /// For set-up steps: anything but success throws.
  @discardableResult
  package func asRoot(_ script: String, input: String? = nil) throws -> Outcome {
    let outcome = try run("umask 022; \(script)", as: "root", input: input)
    guard outcome.status == 0 else { throw RigError(description: "\(script): \(outcome)") }
    return outcome
  }

  /// The key's record then starts empty.
  package func store(_ name: String, _ value: String) throws {
    try asRoot("keygate secret set \(name) --system --user alice", input: value)
    key.clearRecord()
  }

  package func write(rule name: String, _ text: String) throws {
    try asRoot("cat >/etc/keygate/rules/\(name)", input: text)
  }

  /// A rule that lets the deployers run a shell script as deploy, with the token in `TOKEN`.
  package func allow(
    _ name: String, script: String, arguments: String = "", _ moreLines: String...
  ) throws {
    try asRoot("cat >/run/bin/\(name); chmod 755 /run/bin/\(name)", input: "#!/bin/sh\n\(script)\n")
    let lines = [
      "callers = %deployers", "run = /run/bin/\(name) \(arguments)", "account = deploy",
      "secret TOKEN = prod/token",
    ]
    try write(rule: name, (lines + moreLines).joined(separator: "\n"))
  }

  /// The service's workers, and all that they have started.
  package var descendants: [pid_t] {
    let processes = namesInFolder("/proc").compactMap { pid_t($0) }
    let parents = processes.compactMap { id in ProcessStatus(of: id).map { (id, $0.parent) } }
    func children(of parent: pid_t) -> [pid_t] {
      parents.filter { $0.1 == parent }.flatMap { [$0.0] + children(of: $0.0) }
    }
    return children(of: service.id)
  }

  package func awaitRest() throws {
    try eventually("the end of all workers") { descendants.isEmpty }
  }
}
