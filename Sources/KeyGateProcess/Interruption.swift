import CLinux
import Glibc
import KeyGateOS

/// The signals with which a person or a program asks a process to end.
package let endingSignals = [SIGINT, SIGTERM, SIGHUP, SIGQUIT]

/// Holds back the signals that end or stop a process, and turns them into a cancellation, so that
/// no key is left blinking and no prompt takes what is typed for the shell. Releasing them lets a
/// pending signal take its own effect. No handler is ever installed.
package final class Interruption {
  /// How long a cancelled command may take to tidy up, before the signal ends it where it stands.
  private static let patience = Duration.seconds(1)
  private static let stopping = [SIGTSTP, SIGTTIN, SIGTTOU]

  /// Cancelled while a held signal is pending.
  package let cancellation: Cancellation
  private var held: sigset_t
  private var watchdog: (thread: WorkerThread, dismissal: Cancellation)?

  package init() throws {
    held = Self.effective(among: endingSignals + Self.stopping)
    cancellation = Cancellation(watching: try Self.descriptor(for: held))
  }

  package var isHolding: Bool { watchdog != nil }

  package func hold() throws {
    guard !isHolding else { return }
    let ending = Self.effective(among: endingSignals)
    let pending = try Self.descriptor(for: ending)
    let dismissal = try Cancellation()
    pthread_sigmask(SIG_BLOCK, &held, nil)
    // Whatever the command is stuck in, this thread lets the signal through.
    let thread = try WorkerThread {
      do {
        _ = try dismissal.wait(for: pending.raw, until: nil)
        try dismissal.sleep(for: Self.patience)
      } catch { return }
      var signals = ending
      pthread_sigmask(SIG_UNBLOCK, &signals, nil)
    }
    watchdog = (thread, dismissal)
  }

  package func release() {
    guard let (thread, dismissal) = watchdog.take() else { return }
    dismissal.cancel()
    thread.join()
    pthread_sigmask(SIG_UNBLOCK, &held, nil)
  }

  /// Leaves out the signals that the caller blocked or, as under nohup, ignored.
  package static func heeded(among signals: [Int32]) -> [Int32] {
    var blocked = sigset_t()
    pthread_sigmask(SIG_BLOCK, nil, &blocked)
    return signals.filter { signal in
      var action = sigaction()
      sigaction(signal, nil, &action)
      // The default action is a null pointer.
      return sigismember(&blocked, signal) == 0 && action.__sigaction_handler.sa_handler == nil
    }
  }

  private static func effective(among signals: [Int32]) -> sigset_t {
    signalSet(of: heeded(among: signals))
  }

  private static func descriptor(for signals: sigset_t) throws -> Descriptor {
    var signals = signals
    return try Descriptor(signalfd(-1, &signals, Int32(SFD_CLOEXEC)))
  }
}
