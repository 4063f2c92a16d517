import CSeccomp
import Glibc
import KeyGateMonitor
import KeyGateOS
import KeyGateProof

/// The system calls that a child may make. It cannot open a socket, trace or signal a process, or
/// write to a file, and only those that run `age` can read one or run a program.
///
/// Any other call fails with ENOSYS, and does not kill the child. A newer C library tries a newer
/// call first and falls back on that error, where a kill would shut people out of their machine.
package enum SyscallFilter {
  /// A call, allowed only if `argument`, under `mask`, has `value`.
  private struct Conditional {
    let name: String
    let argument: UInt32
    let mask: UInt64
    let value: UInt64
  }

  /// Memory, time, threads, and the descriptors that the child was handed or makes for itself.
  private static let forAll = """
    read write close recvfrom recvmsg poll ppoll shutdown getsockopt eventfd2 epoll_create1 epoll_ctl
    brk munmap mremap mprotect madvise futex set_robust_list rseq sched_yield sched_getaffinity
    clock_gettime gettimeofday clock_nanosleep nanosleep getrandom getpid gettid getuid geteuid
    getgid getegid rt_sigaction rt_sigprocmask rt_sigreturn sigaltstack restart_syscall exit exit_group
    """
  /// Starting a process, and waiting for it.
  private static let forParents = "wait4 getppid prctl getrlimit setrlimit"
  /// What finding `age` takes, and what its loader and its runtime, Go's or Rust's, ask for.
  private static let forAge = """
    execve pipe2 socketpair memfd_create dup2 dup3 close_range getdents64 setpgid lseek pread64
    fstat newfstatat statx access faccessat faccessat2 readlink readlinkat arch_prctl set_tid_address
    uname epoll_wait epoll_pwait
    """

  /// With an address, `sendto` could reach a socket that the child was not handed.
  private static let sending = Conditional(name: "sendto", argument: 4, mask: .max, value: 0)
  /// The limit on memory counts neither a shared mapping nor a stack.
  private static let mapping = Conditional(
    name: "mmap", argument: 3, mask: UInt64(MAP_SHARED | MAP_GROWSDOWN), value: 0)
  private static let startingThread = Conditional(
    name: "clone", argument: 0, mask: UInt64(CLONE_THREAD), value: UInt64(CLONE_THREAD))
  private static let limitingItself = Conditional(
    name: "prlimit64", argument: 0, mask: .max, value: 0)
  private static let openingToRead = Conditional(
    name: "openat", argument: 2, mask: UInt64(O_ACCMODE | O_CREAT | O_TRUNC),
    value: UInt64(O_RDONLY))
  /// A namespace of its own would give a new process rights over that namespace.
  private static let startingProcess = Conditional(
    name: "clone", argument: 0, mask: UInt64(CLONE_NEWUSER), value: 0)

  /// Other commands of `fcntl` can have a signal sent to any process of the account.
  private static let settingUpDescriptors = [F_DUPFD_CLOEXEC, F_GETFD, F_SETFD, F_GETFL, F_SETFL]
    .map {
      Conditional(name: "fcntl", argument: 1, mask: UInt64(UInt32.max), value: UInt64($0))
    }

  /// It holds for this thread, and for every thread and program that it starts.
  package static func install(for role: ChildRole) throws {
    let (names, conditionals): ([String], [Conditional]) =
      switch role {
      case .reader: ([], [])
      case .masker: ([], [startingThread])
      case .asker: (["flock"], [startingThread])
      case .matcher: ([forParents, "setitimer"], [startingProcess, limitingItself])
      case .opener, .unsealer:
        (
          [forParents, forAge],
          [startingProcess, limitingItself, openingToRead] + settingUpDescriptors
        )
      }
    // Through /proc, it could read the other children. Only a kernel with Landlock can stop that.
    if role == .opener || role == .unsealer { keygate_hide_other_processes() }
    guard let filter = seccomp_init(keygate_fail_with(ENOSYS)) else { throw SystemError(ENOMEM) }
    defer { seccomp_release(filter) }
    for name in ([forAll] + names).flatMap({ $0.split(whereSeparator: \.isWhitespace) }) {
      try allow(String(name), if: [], in: filter)
    }
    for call in [sending, mapping] + conditionals {
      let test = scmp_arg_cmp(
        arg: call.argument, op: SCMP_CMP_MASKED_EQ, datum_a: call.mask, datum_b: call.value)
      try allow(call.name, if: [test], in: filter)
    }
    try require(seccomp_load(filter))
  }

  private static func allow(_ name: String, if tests: [scmp_arg_cmp], in filter: scmp_filter_ctx)
    throws
  {
    let number = seccomp_syscall_resolve_name(name)
    // This processor, or this release of libseccomp, has no such call.
    guard number >= 0 else { return }
    try require(seccomp_rule_add_array(filter, SCMP_ACT_ALLOW, number, UInt32(tests.count), tests))
  }

  /// libseccomp's calls return a negative `errno`.
  private static func require(_ status: Int32) throws {
    guard status != 0 else { return }
    throw KeyGateError(
      .serviceUnavailable,
      "KeyGate's sandbox could not install its seccomp filter: \(SystemError(-status).text).",
      hint: "It needs a kernel with CONFIG_SECCOMP_FILTER.")
  }
}
