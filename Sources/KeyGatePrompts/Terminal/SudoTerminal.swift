import Glibc
import KeyGateOS

/// The terminal that sudo makes for its command, under the setting `use_pty`.
///
/// In a pipeline, sudo starts the command in the background of that terminal. It hands the terminal
/// over only once the command has been stopped for using it. sudo-rs 0.2.5 never does: it has the
/// command ignore the signal, and that is left so, since a stopped command would hang.
package enum SudoTerminal {
  /// Makes this the foreground job, if sudo would allow that at once. Otherwise it does nothing.
  package static func claim() {
    guard isOnOffer,
      let device = try? Descriptor(open("/dev/tty", O_RDWR | O_CLOEXEC | O_NOCTTY))
    else { return }
    var stop = sigset_t()
    var original = sigset_t()
    sigaddset(&stop, SIGTTOU)
    pthread_sigmask(SIG_UNBLOCK, &stop, &original)
    // From the background this raises SIGTTOU, and it returns when sudo has continued the job.
    tcdrain(device.raw)
    pthread_sigmask(SIG_SETMASK, &original, nil)
  }

  /// sudo's monitor leads the session and holds its terminal, and sudo itself holds the person's.
  private static var isOnOffer: Bool {
    guard let monitor = ProcessStatus(of: getsid(0)), ["sudo", "sudo-rs"].contains(monitor.name)
    else { return false }
    return monitor.isInForeground && ProcessStatus(of: monitor.parent)?.isInForeground == true
  }
}
