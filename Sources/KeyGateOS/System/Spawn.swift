import CLinux
import Glibc

/// The one way to start a program. It is killed if the thread that started it ends.
package struct Spawn {
  private let path: [UInt8]
  private let arguments: [[UInt8]]
  /// A file that is open already, to be run in place of the path. It cannot be a script.
  package var file: Descriptor?
  /// Each is `NAME=value`. Nil passes on this process's own.
  package var environment: [SecretBytes]?
  /// Each becomes the descriptor of its position, from stdin on. Nil leaves that one as it is.
  package var descriptors: [Descriptor?] = [nil, nil, nil]
  package var closesOtherDescriptors = true
  package var leadsProcessGroup = false
  /// With another account come a session with no terminal, default signals, and `/` to work in.
  package var account: (user: uid_t, group: gid_t, groups: [gid_t])?
  package var limits: [(resource: __rlimit_resource, values: rlimit)] = []
  /// Linux's no_new_privs.
  package var forbidsNewPrivileges = false
  package var blockedSignals = sigset_t()
  package var ignoresChildSignal = false
  /// Past this, `start` kills the child and throws `ETIMEDOUT`. Closing a descriptor of a user's can hang.
  package var startLimit: Duration?

  /// `arguments` begin with the program's name.
  package init(_ path: [UInt8], arguments: [[UInt8]]) {
    self.path = path
    self.arguments = arguments
  }

  /// Returns once the program runs. `beforeRunning` gets the child's id while it still waits.
  package func start(beforeRunning: (pid_t) -> Void = { _ in }) throws -> pid_t {
    let (child, gate) = try fork()
    beforeRunning(child)
    _ = send(gate.raw, "+", 1, Int32(MSG_NOSIGNAL))
    guard !waitForInput(on: [gate.raw], for: startLimit).isEmpty else {
      kill(child, SIGKILL)
      throw SystemError(ETIMEDOUT)
    }
    var cause: Int32 = 0
    guard try systemCall({ read(gate.raw, &cause, MemoryLayout<Int32>.size) }) > 0 else {
      return child
    }
    try systemCall { waitpid(child, nil, 0) }
    throw SystemError(cause)
  }

  /// The child's end of `gate` closes when the program starts.
  private func fork() throws -> (child: pid_t, gate: Descriptor) {
    let (gate, childsGate) = try Descriptor.socketPair()
    defer { withExtendedLifetime((self, childsGate)) {} }
    let groups = account?.groups ?? []
    let plan = keygate_spawn_plan(
      program: file?.raw ?? -1, gate: childsGate.raw, descriptor_count: Int32(descriptors.count),
      group_count: Int32(groups.count), limit_count: Int32(limits.count),
      closes_others: closesOtherDescriptors, leads_group: leadsProcessGroup,
      ignores_children: ignoresChildSignal, forbids_privileges: forbidsNewPrivileges,
      changes_account: account != nil, user: account?.user ?? 0, group: account?.group ?? 0,
      mask: blockedSignals)
    let numbers = descriptors.map { $0?.raw ?? -1 }
    let limits = limits.map { keygate_limit(resource: Int32($0.rawValue), values: $1) }
    let entries = environment ?? byteStrings(in: keygate_environ()).map { SecretBytes($0) }
    let child = try withCStrings(arguments) { words in
      try withCStrings(secret: entries) { variables in
        try systemCall {
          keygate_spawn(plan, path.cString, words, variables, numbers, groups, limits)
        }
      }
    }
    return (child, gate)
  }
}
