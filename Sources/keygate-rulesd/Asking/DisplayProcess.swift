import CLinux
import Glibc
import KeyGateModel
import KeyGateOS
import KeyGateProcess
import KeyGateRules
import KeyGateWire

/// `keygate rule display`, run as the caller's user. It reaches `keygate approve` and the desktop, so
/// that root never connects to a socket of the user's.
struct DisplayProcess {
  /// How long it may take over what needs no person.
  static let patience = Duration.seconds(10)

  let channel: Channel
  /// Whether `keygate approve` runs.
  let hasApprover: Bool

  /// The `keygate` that was installed with this service, or built beside it.
  static func findKeygate() -> String {
    let own = resolvedPath(Array("/proc/self/exe".utf8)) ?? []
    let folder = String(decoding: own.folder, as: UTF8.self)
    let candidates = ["\(folder)/keygate", "\(folder)/../bin/keygate"]
    return candidates.first { access($0, X_OK) == 0 } ?? "/usr/bin/keygate"
  }

  init(_ keygate: String, for connection: CallerConnection, _ call: RuleCall) throws {
    do {
      channel = try Self.start(keygate, as: connection.account, call)
      let first = try channel.receive(
        RuleAnswer.self, by: .now + Self.patience, connection.departure)
      guard case .ready(let hasApprover) = first.message else { throw SystemError(EPROTO) }
      self.hasApprover = hasApprover
    } catch let error as SystemError {
      throw KeyGateError(
        .serviceUnavailable, "\(keygate) could not show the request: \(error.text).",
        hint: "An administrator should install KeyGate again.")
    }
  }

  private static func start(_ keygate: String, as account: Account, _ call: RuleCall) throws
    -> Channel
  {
    var ends: [Int32] = [-1, -1]
    let type = Int32(SOCK_STREAM.rawValue | SOCK_CLOEXEC.rawValue)
    try systemCall { socketpair(AF_UNIX, type, 0, &ends) }
    let own = try Descriptor(ends[0])
    let other = try Descriptor(ends[1])
    let nothing = try Descriptor(open("/dev/null", O_WRONLY | O_CLOEXEC))

    // A caller must not be able to send the display somewhere else, so its word is the last resort.
    let usual = "/run/user/\(account.id)"
    let runtime = access(usual, F_OK) == 0 ? usual : call.runtimeFolder ?? usual
    let variables = RuleVariable.entries(for: account, calledBy: account)
    _ = try Launch(
      program: Descriptor(open(keygate, O_RDONLY | O_CLOEXEC)), isScript: false,
      commandLine: [keygate, "rule", "display"], account: account,
      environment: (variables + ["XDG_RUNTIME_DIR=\(runtime)"]).map { SecretBytes($0) },
      streams: (other, nothing, nothing)
    ).start()
    return try Channel(toAnyUser: own, limits: .narrow)
  }
}
