import CLinux
import Glibc
import KeyGateOS
import KeyGateProof

/// What a child is for. Each has a process, and a list of system calls, of its own.
package enum ChildRole: String, CaseIterable, Sendable {
  /// Talks to the attached keys, or to a forwarded agent.
  case asker
  /// Reads a caller's request for a rule.
  case reader
  /// Matches a caller's values against a rule's patterns.
  case matcher
  /// Opens the vault, with `age`.
  case opener
  /// Opens one sealed copy of a login password, with `age`.
  case unsealer
  /// Hides a rule's secrets in its command's output.
  case masker
}

/// Starts the children that read what root must not.
package protocol Sandbox: Sendable {
  /// The child finds its channel at descriptor 3, and `descriptors` after that.
  func start(_ role: ChildRole, arguments: [String], handing descriptors: [Descriptor]) throws
    -> SandboxedChild
}

extension Sandbox {
  package func start(_ role: ChildRole, handing descriptors: [Descriptor] = []) throws
    -> SandboxedChild
  {
    try start(role, arguments: [], handing: descriptors)
  }

  /// Has a child of each role show that it is confined, and that its work gets through the filter.
  package func check(_ roles: [ChildRole]) throws {
    for role in roles {
      // `keygate doctor` waits 30 s, and must hear of a child that hangs.
      _ = try start(role, arguments: ["check"], handing: []).result(within: .seconds(20), nil)
    }
  }
}

/// Runs the program `keygate-sandbox` under the account of that name. The program then installs its
/// own seccomp filter, before it reads anything.
package struct InstalledSandbox: Sandbox {
  package static let name = "keygate-sandbox"
  /// Room for the largest vault, twice over.
  private static let memoryLimit: rlim_t = 512 << 20
  /// In seconds. An hour's wait for a key takes about 15.
  private static let processorLimit: rlim_t = 120
  /// For all children together, since they share an account.
  private static let threadLimit: rlim_t = 8192

  private let path = programPath().folder + "/\(Self.name)".utf8
  /// Held open, so that an upgrade cannot pair this monitor with another release's child.
  private let program: Descriptor?
  private let nothing = try? Descriptor(open("/dev/null", O_RDWR | O_CLOEXEC))
  /// Where a child looks for `age`.
  private let searchPath = TrustedPath.searchPath

  package init() {
    program = try? Descriptor(open(path.cString, O_RDONLY | O_CLOEXEC))
  }

  package func start(_ role: ChildRole, arguments: [String], handing descriptors: [Descriptor])
    throws -> SandboxedChild
  {
    guard let account = Account(named: Self.name), account.id != 0, let group = account.group,
      group != 0
    else { throw KeyGateError.sandboxFailed("has no account named \(Self.name)") }
    guard let program else { throw KeyGateError.sandboxFailed("is not at \(path.shellQuoted)") }
    guard let nothing else { throw KeyGateError.sandboxFailed("has no /dev/null") }
    let (ownEnd, childsEnd) = try Descriptor.socketPair()

    let words = [Self.name, role.rawValue] + arguments
    var spawn = Spawn(path, arguments: words.map { Array($0.utf8) })
    spawn.file = program
    spawn.environment = [SecretBytes("PATH=\(searchPath)")]
    spawn.descriptors = [nothing, nothing, nothing, childsEnd] + descriptors
    spawn.account = (account.id, group, groups: [])
    spawn.forbidsNewPrivileges = true
    spawn.startLimit = .seconds(10)
    spawn.limits = [
      Self.limit(RLIMIT_CORE, 0), Self.limit(RLIMIT_DATA, Self.memoryLimit),
      Self.limit(RLIMIT_FSIZE, Self.memoryLimit), Self.limit(__RLIMIT_NPROC, Self.threadLimit),
    ]
    // A masker works for as long as its command writes.
    if role != .masker { spawn.limits.append(Self.limit(RLIMIT_CPU, Self.processorLimit)) }
    do {
      let id = try spawn.start()
      let process = (id, try Descriptor(keygate_pidfd_open(id)))
      return try SandboxedChild(over: ownEnd, process: process)
    } catch let error as SystemError {
      throw KeyGateError.sandboxFailed("could not start (\(error.text))")
    }
  }

  /// Never more than this process may have itself.
  private static func limit(_ resource: __rlimit_resource, _ most: rlim_t) -> (
    __rlimit_resource, rlimit
  ) {
    var own = rlimit()
    getrlimit(__rlimit_resource_t(resource.rawValue), &own)
    return (resource, rlimit(rlim_cur: min(most, own.rlim_max), rlim_max: min(most, own.rlim_max)))
  }
}

extension KeyGateError {
  static func sandboxFailed(_ what: String) -> Self {
    Self(
      .serviceUnavailable, "KeyGate's sandbox \(what), so the request was refused.",
      hint: "As root, install KeyGate again and restart its services. `keygate doctor` checks them."
    )
  }
}
