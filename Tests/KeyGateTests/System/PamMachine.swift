import KeyGateOS
import KeyGateSimulator
import KeyGateTestSupport
import Testing

/// A machine in private namespaces, with the real libpam, module and service. root has one key, of
/// PIN 4711, and the password `correct-horse`.
final class PamMachine {
  static let password = "correct-horse"

  let desk: Desk
  let key: VirtualKey
  private let service: Child

  /// With `serviceSeesAccounts` off, only callers can look an account up, as with NIS or LDAP.
  /// With `isHostile`, the service's children do as /run/hostile says.
  init(serviceSeesAccounts: Bool = true, isHostile: Bool = false) throws {
    let hiding =
      "mount --bind /run/sandbox-account /etc/passwd; mount --bind /dev/null /etc/nsswitch.conf; "
    let swap =
      "mount --bind \(Desk.programs)/keygate-hostile-child \(Desk.programs)/keygate-sandbox; "
    desk = try Desk()
    key = try desk.plug { $0.pin = "4711" }
    try desk.answerPIN("4711")
    try desk.home.script(
      "boot",
      """
      set -e
      modules=$(dirname "$(find /usr/lib /lib -name pam_permit.so | head -n 1)")
      cp -r "$modules" /run/modules && cp \(Desk.programs)/pam_keygate.so /run/modules/
      mount --bind /run/modules "$modules"
      echo "root:$(perl -e 'print crypt("\(Self.password)", q($5$salt))'):0:0::/root:/bin/sh" >/run/passwd
      grep ^keygate-sandbox: /etc/passwd | tee /run/sandbox-account >>/run/passwd
      mount --bind /run/passwd /etc/passwd
      echo auth required pam_deny.so >/etc/pam.d/other
      unshare --mount sh -c '\(serviceSeesAccounts ? "" : hiding)\(isHostile ? swap : "")exec \(Desk.programs)/keygated' &
      until [ -S /run/keygate/socket ]; do sleep 0.01; done
      echo booted >&2
      wait
      """)
    service = try desk.launch(["\(repository)/Tests/private-system", "boot"]).awaits("booted")
    try run("keygate enroll --system").ends(0)
    key.clearRecord()
  }

  func start(_ script: String) throws -> Child {
    let enter = ["nsenter", "-t", "\(service.id)", "-m", "-w"]
    return try desk.launch(enter + ["sh", "-c", script])
  }

  func onTerminal(_ script: String) throws -> Child {
    try desk.launch(
      ["nsenter", "-t", "\(service.id)", "-m", "-w", "sh", "-c", script], columns: 200)
  }

  @discardableResult
  func run(_ script: String) throws -> Outcome { try start(script).wait() }

  func write(_ stacks: [String: String]) throws {
    for (name, text) in stacks { try run("echo \(text.shellQuoted) >/etc/pam.d/\(name)").ends(0) }
  }

  /// Runs `keygate pam enable`. The key's record then starts empty.
  @discardableResult
  func enable(_ arguments: String) throws -> Outcome {
    defer { key.clearRecord() }
    return try run("keygate pam enable \(arguments)")
  }

  /// Answers the prompts with `answers` in turn, at once, and the last one for all that follow.
  func authenticate(_ service: String, typing answers: String...) throws -> Outcome {
    let lines = answers + Array(repeating: answers.last ?? "", count: 3)
    return try run(
      "printf '%s\\n' \(lines.map(\.shellQuoted).joined(separator: " ")) | pamtester \(service) root authenticate"
    )
  }
}
