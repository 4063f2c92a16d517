import CLinux
import Glibc
import KeyGateOS

/// Holds the signals of a process that stands in for its child, and passes on those that the child
/// would have had in its place.
package struct SignalRelay: Sendable {
  /// The kernel sends these to a terminal's whole job, so the child has them already.
  private static let fromTerminal = [SIGINT, SIGQUIT, SIGTSTP, SIGTTIN, SIGTTOU, SIGWINCH]

  /// Readable while one is pending.
  package let descriptor: Descriptor
  /// What was blocked before, for the child to start with.
  package let startingMask: sigset_t

  /// With no `numbers`, it holds them all.
  package init(holding numbers: [Int32]? = nil) throws {
    var all = sigset_t()
    sigfillset(&all)
    var held = numbers.map(signalSet) ?? all
    var before = sigset_t()
    pthread_sigmask(SIG_BLOCK, &held, &before)
    startingMask = before
    descriptor = try Descriptor(signalfd(-1, &held, Int32(SFD_CLOEXEC | SFD_NONBLOCK)))
  }

  /// Returns those that it passed on.
  @discardableResult
  package func passPending(to child: pid_t) -> [Int32] {
    let numbers = takePending(for: child)
    for number in numbers { kill(child, number) }
    return numbers
  }

  /// The pending signals that are this process's to act on, and not the child's own.
  package func takePending(for child: pid_t) -> [Int32] {
    var numbers: [Int32] = []
    while let signal = next() {
      let number = Int32(signal.ssi_signo)
      let isFromKernel = signal.ssi_code > 0
      if isFromKernel, Self.fromTerminal.contains(number) { continue }
      if number == SIGCHLD || [child, getpid()].contains(pid_t(signal.ssi_pid)) { continue }
      numbers.append(number)
    }
    return numbers
  }

  /// Returns their numbers.
  @discardableResult
  package func discardPending() -> [Int32] {
    var numbers: [Int32] = []
    while let signal = next() { numbers.append(Int32(signal.ssi_signo)) }
    return numbers
  }

  /// Gives the signals their usual effect again.
  package func release() {
    var mask = startingMask
    pthread_sigmask(SIG_SETMASK, &mask, nil)
  }

  private func next() -> signalfd_siginfo? {
    var signal = signalfd_siginfo()
    return read(descriptor.raw, &signal, MemoryLayout.size(ofValue: signal)) > 0 ? signal : nil
  }
}
