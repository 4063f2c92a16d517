import CLinux
import Glibc

/// The signals that keygate-sim reads instead of obeying. Make it before any thread starts.
struct Signals {
  let descriptor: Int32
  /// The mask that the process began with, for the command.
  let originalMask: sigset_t

  init() {
    var set = Self.set(
      SIGCHLD, SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGTSTP, SIGCONT, SIGUSR1, SIGUSR2)
    var original = sigset_t()
    signal(SIGCHLD, SIG_DFL)
    sigprocmask(SIG_BLOCK, &set, &original)
    descriptor = signalfd(-1, &set, Int32(SFD_CLOEXEC | SFD_NONBLOCK))
    originalMask = original
  }

  func next() -> (number: Int32, isFromTerminal: Bool)? {
    var info = signalfd_siginfo()
    guard read(descriptor, &info, MemoryLayout.size(ofValue: info)) > 0 else { return nil }
    return (Int32(info.ssi_signo), info.ssi_code == SI_KERNEL)
  }

  /// Takes a signal's default action.
  static func obey(_ number: Int32) {
    var set = set(number)
    signal(number, SIG_DFL)
    raise(number)
    pthread_sigmask(SIG_UNBLOCK, &set, nil)
    pthread_sigmask(SIG_BLOCK, &set, nil)
  }

  private static func set(_ numbers: Int32...) -> sigset_t {
    var set = sigset_t()
    sigemptyset(&set)
    for number in numbers { sigaddset(&set, number) }
    return set
  }
}
