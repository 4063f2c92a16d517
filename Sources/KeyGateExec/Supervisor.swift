import CForking
import CLinux
import Glibc
import KeyGateAgent
import KeyGateOS
import KeyGateProcess

/// Stays as the command's parent, to hold its files or mask its output. To the caller it looks like
/// the command: signals go on to that, and this process stops and ends as that does.
package struct Supervisor: Sendable {
  /// A command that ends this soon after such a signal has ended because of it.
  private static let timeToObey = Duration.seconds(1)
  /// How long its last output may then wait for a reader.
  private static let timeToDrain = Duration.milliseconds(500)

  private let command: pid_t
  private let signals: SignalRelay

  /// `end` ends this process as the command ended, given its status as `waitpid` gives it.
  package static func run(
    _ program: Program, with permit: Permit, in environment: CommandEnvironment, files: SecretFiles,
    output: inout MaskedOutput, end: @escaping @Sendable (Int32) -> Never
  ) throws -> Never {
    let signals = try SignalRelay()
    let statuses = try Mailbox<Int32>()
    let dismissal = try Cancellation()
    files.share()
    let command = try program.startChild(
      with: permit, in: environment, streams: output.writers, behind: signals)
    output.closeWriters()
    // A writer at the other end must learn when the command stops reading.
    close(0)

    let watcher = try WorkerThread {
      let (status, wasToldToEnd) = Supervisor(command: command, signals: signals).waitForCommand()
      files.close()
      statuses.post(status)
      // A reader that takes no more output must not keep this process from being ended.
      var ending = signalSet(of: endingSignals)
      pthread_sigmask(SIG_UNBLOCK, &ending, nil)
      let deadline = wasToldToEnd ? ContinuousClock.now + timeToDrain : nil
      let isDismissed = (try? dismissal.wait(for: -1, until: deadline)) == nil
      if !isDismissed { end(status) }
    }
    output.relay(until: statuses.descriptor.raw)
    let status = statuses.awaitAnswer()
    dismissal.cancel()
    watcher.join()
    if output.isOpen, keygate_fork() == 0 {
      // The command has left a child running, whose output is masked for as long as it writes.
      var ending = signalSet(of: [SIGTERM])
      pthread_sigmask(SIG_UNBLOCK, &ending, nil)
      output.relay(until: nil)
      _exit(0)
    }
    withExtendedLifetime(environment) {}
    end(status)
  }

  /// Passes signals on until the command ends, and returns its status as `waitpid` gives it.
  private func waitForCommand() -> (status: Int32, wasToldToEnd: Bool) {
    var lastTold: ContinuousClock.Instant?
    // A thread that does not block SIGCHLD could take it away.
    let end = try? Descriptor(keygate_pidfd_open(command))
    defer { withExtendedLifetime(end) {} }
    while true {
      waitForInput(on: [signals.descriptor.raw, end?.raw ?? -1], for: nil)
      let passed = signals.passPending(to: command)
      if passed.contains(where: endingSignals.contains) { lastTold = .now }
      var status: Int32 = 0
      guard waitpid(command, &status, WNOHANG | WUNTRACED) == command else { continue }
      guard status & 0xff != 0x7f else {
        kill(getpid(), SIGSTOP)
        continue
      }
      // What came while the command ran was the command's to act on.
      signals.discardPending()
      return (status, lastTold.map { .now - $0 < Self.timeToObey } ?? false)
    }
  }
}
