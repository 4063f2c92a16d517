import CLinux
import Glibc
import KeyGate

/// Holds back the signals that end or stop a process, and turns them into a cancellation, so that
/// no key is left blinking and no prompt takes what is typed for the shell. Releasing it lets a
/// pending signal take its own effect. No handler is ever installed.
final class Interruption {
  let cancellation: Cancellation
  private var original = sigset_t()

  init() throws {
    var held = sigset_t()
    pthread_sigmask(SIG_BLOCK, nil, &original)
    for signal in [SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP]
    where sigismember(&original, signal) == 0 {
      var action = sigaction()
      sigaction(signal, nil, &action)
      // The default action is a null pointer. Anything else here is "ignore", as under nohup.
      if action.__sigaction_handler.sa_handler == nil { sigaddset(&held, signal) }
    }
    let descriptor = try Descriptor(signalfd(-1, &held, Int32(SFD_CLOEXEC)))
    cancellation = Cancellation(watching: descriptor)
    pthread_sigmask(SIG_BLOCK, &held, nil)
  }

  deinit { pthread_sigmask(SIG_SETMASK, &original, nil) }
}
