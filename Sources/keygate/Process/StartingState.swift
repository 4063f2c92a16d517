import Glibc
import Synchronization

/// What KeyGate must change about its own process, and gives back to the command that replaces it.
enum StartingState {
  private static let childAction = Mutex(sigaction())

  static func prepare() {
    // Left closed, these numbers would go to a key or a store, and messages with them.
    // The stand-ins close on exec, and refuse I/O as a closed descriptor does.
    for number: Int32 in 0...2 where fcntl(number, F_GETFD) < 0 {
      _ = open("/", O_RDONLY | O_CLOEXEC)
    }
    // With SIGCHLD ignored, no helper's exit status could be read.
    var standard = sigaction()
    _ = childAction.withLock { sigaction(SIGCHLD, &standard, &$0) }
  }

  static var startingChildAction: sigaction { childAction.withLock { $0 } }

  static func restore() { _ = childAction.withLock { sigaction(SIGCHLD, &$0, nil) } }
}
