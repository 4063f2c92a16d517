import CLinux
import Glibc
import KeyGateOS
import Synchronization

/// What KeyGate must change about its own process, and gives back to the command that replaces it.
package enum StartingState {
  private static let childAction = Mutex(sigaction())

  package static func prepare() {
    // Left closed, these numbers would go to a key or a store, and messages with them.
    // The stand-ins close on exec, and refuse I/O as a closed descriptor does.
    for number: Int32 in 0...2 where fcntl(number, F_GETFD) < 0 {
      _ = open("/", O_RDONLY | O_CLOEXEC)
    }
    // With SIGCHLD ignored, no helper's exit status could be read.
    var standard = sigaction()
    _ = childAction.withLock { sigaction(SIGCHLD, &standard, &$0) }
  }

  /// A program to start as if it had replaced this one, for a process that stays as its parent.
  package static func spawn(_ path: [UInt8], arguments: [[UInt8]], behind signals: SignalRelay)
    -> Spawn
  {
    var spawn = Spawn(path, arguments: arguments)
    spawn.closesOtherDescriptors = false
    spawn.blockedSignals = signals.startingMask
    // No handler outlasts an exec, so anything but the default means that it was ignored.
    spawn.ignoresChildSignal = childAction.withLock { $0.__sigaction_handler.sa_handler != nil }
    spawn.limits = [(RLIMIT_CORE, CoreDumps.startingLimit)]
    return spawn
  }

  package static func restore() { _ = childAction.withLock { sigaction(SIGCHLD, &$0, nil) } }
}
