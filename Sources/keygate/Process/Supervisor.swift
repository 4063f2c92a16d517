import CLinux
import Glibc
import KeyGate
import KeyGateEngine
import KeyGateOS

/// Stays as the command's parent, to hold its files or mask its output. To the caller it looks like
/// the command: signals go on to that, and this process stops and ends as that does.
struct Supervisor: Sendable {
  /// The kernel sends these to a terminal's whole job, so the command has them already.
  private static let fromTerminal = [SIGINT, SIGQUIT, SIGTSTP, SIGTTIN, SIGTTOU, SIGWINCH]

  private let command: pid_t
  private let signals: Descriptor

  @CommandActor
  static func run(
    _ program: Program, with permit: Permit, in environment: CommandEnvironment, files: SecretFiles,
    output: inout MaskedOutput
  ) throws -> Never {
    var heldSet = sigset_t()
    sigfillset(&heldSet)
    var startingMask = sigset_t()
    pthread_sigmask(SIG_BLOCK, &heldSet, &startingMask)
    let signals = try Descriptor(signalfd(-1, &heldSet, Int32(SFD_CLOEXEC)))
    let statuses = try Mailbox<Int32>()
    let dismissal = try Cancellation()
    files.share()
    let command = try program.startChild(
      with: permit, in: environment, streams: output.writers, mask: startingMask)
    output.closeWriters()
    // A writer at the other end must learn when the command stops reading.
    close(0)

    let watcher = try WorkerThread {
      let status = Supervisor(command: command, signals: signals).waitForCommand()
      files.close()
      statuses.post(status)
      // A reader that takes no more output must not keep this process from being ended.
      var ending = set(of: [SIGINT, SIGQUIT, SIGHUP, SIGTERM])
      pthread_sigmask(SIG_UNBLOCK, &ending, nil)
      _ = try? dismissal.wait(for: -1, until: nil)
    }
    output.relay(until: statuses.descriptor.raw)
    let status = statuses.awaitAnswer()
    dismissal.cancel()
    watcher.join()
    if output.isOpen, keygate_fork() == 0 {
      // The command has left a child running, whose output is masked for as long as it writes.
      var ending = set(of: [SIGTERM])
      pthread_sigmask(SIG_UNBLOCK, &ending, nil)
      output.relay(until: nil)
      _exit(0)
    }
    withExtendedLifetime(environment) {}
    Ending.exit(asCommandThatHad: permit, waitStatus: status)
  }

  /// Passes signals on until the command ends, and returns its status as `waitpid` gives it.
  private func waitForCommand() -> Int32 {
    // A thread that does not block SIGCHLD could take it away.
    let end = try? Descriptor(keygate_pidfd_open(command))
    defer { withExtendedLifetime(end) {} }
    while true {
      waitForInput(on: [signals.raw, end?.raw ?? -1], for: nil)
      if let signal = pendingSignal(), isForCommand(signal) {
        kill(command, Int32(signal.ssi_signo))
      }
      var status: Int32 = 0
      guard waitpid(command, &status, WNOHANG | WUNTRACED) == command else { continue }
      guard status & 0xff != 0x7f else {
        kill(getpid(), SIGSTOP)
        continue
      }
      // What came while the command ran was the command's to act on.
      while pendingSignal() != nil { continue }
      return status
    }
  }

  private func pendingSignal() -> signalfd_siginfo? {
    var signal = signalfd_siginfo()
    guard !waitForInput(on: [signals.raw], for: .zero).isEmpty,
      read(signals.raw, &signal, MemoryLayout.size(ofValue: signal)) > 0
    else { return nil }
    return signal
  }

  private func isForCommand(_ signal: signalfd_siginfo) -> Bool {
    let number = Int32(signal.ssi_signo)
    let isFromKernel = signal.ssi_code > 0
    if isFromKernel, Self.fromTerminal.contains(number) { return false }
    return number != SIGCHLD && ![command, getpid()].contains(pid_t(signal.ssi_pid))
  }

  private static func set(of numbers: [Int32]) -> sigset_t {
    var set = sigset_t()
    for number in numbers { sigaddset(&set, number) }
    return set
  }
}
