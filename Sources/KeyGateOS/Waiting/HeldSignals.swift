import CLinux
import Glibc

/// Signals that are read from a descriptor in place of taking effect. They stay blocked in the
/// thread that makes this, and in the threads that it starts afterwards.
package struct HeldSignals: Sendable {
  /// Readable while one is pending.
  package let descriptor: Descriptor
  private let set: sigset_t

  package init(_ numbers: [Int32]) throws {
    var set = signalSet(of: numbers)
    descriptor = try Descriptor(signalfd(-1, &set, Int32(SFD_CLOEXEC | SFD_NONBLOCK)))
    pthread_sigmask(SIG_BLOCK, &set, nil)
    self.set = set
  }

  /// Takes the signals that are pending.
  @discardableResult
  package func takeAll() -> [Int32] {
    var numbers: [Int32] = []
    var signal = signalfd_siginfo()
    while read(descriptor.raw, &signal, MemoryLayout.size(ofValue: signal)) > 0 {
      numbers.append(Int32(signal.ssi_signo))
    }
    return numbers
  }

  /// Gives them their usual effect again, through the calling thread.
  package func release() {
    var set = set
    pthread_sigmask(SIG_UNBLOCK, &set, nil)
  }
}

package func signalSet(of numbers: [Int32]) -> sigset_t {
  var set = sigset_t()
  for number in numbers { sigaddset(&set, number) }
  return set
}
