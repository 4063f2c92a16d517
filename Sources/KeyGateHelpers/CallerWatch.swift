import CLinux
import Glibc
import KeyGateOS

/// Ends a helper's request when the program that started it has gone, so that the key does not blink
/// for an answer that nobody will read.
package final class CallerWatch {
  /// Fires on a signal too.
  package var cancellation: Cancellation { stops.cancellation }

  private let stops: CombinedCancellation
  private let parent = try? Descriptor(keygate_pidfd_open(getppid()))
  /// git leaves a shell between itself and its helper, so only the pipe shows that it has gone.
  private let output = try? Descriptor(fcntl(1, F_DUPFD_CLOEXEC, 3))

  package init(signals: Cancellation) throws {
    stops = try CombinedCancellation()
    try stops.include(signals)
    if let parent { try stops.include(Cancellation(watching: parent)) }
    if let output, try output.status().st_mode & S_IFMT == S_IFIFO {
      try stops.includeHangUp(of: output)
    }
  }
}
