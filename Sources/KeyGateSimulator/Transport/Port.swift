import CLinux
import Glibc
import KeyGate
import KeyGateOS
import Synchronization

/// A key from plugging in to pulling out: its links, its light and its thread.
final class Port: Sendable {
  private struct Blink {
    let start: Duration
    /// U2F clients poll, so there the light goes out unless they keep asking.
    var end: Duration?
    var isTouched = false
  }

  private struct State {
    var links: [any Link] = []
    var isOpen = true
    var isRunning = false
    var lastBlink: Blink?

    var blink: Blink? {
      guard isOpen, let lastBlink else { return nil }
      return lastBlink.end.map { $0 > .monotonicNow } ?? true ? lastBlink : nil
    }
  }

  let memory: Memory
  let pluggedInAt = Duration.monotonicNow
  private let state = Mutex(State())
  private let alarm = eventfd(0, Int32(EFD_CLOEXEC | EFD_NONBLOCK))

  init(memory: Memory) {
    precondition(alarm >= 0, "out of file descriptors")
    self.memory = memory
  }

  deinit { Glibc.close(alarm) }

  var isOpen: Bool { state.withLock { $0.isOpen } }

  func add(_ link: any Link) {
    let wasRunning = state.withLock { state in
      defer { state.isRunning = true }
      state.links.append(link)
      return state.isRunning
    }
    if wasRunning { wake() } else { startThread() }
  }

  func close() {
    state.withLock {
      for link in $0.links { link.hangUp() }
      $0.links = []
      $0.isOpen = false
    }
    wake()
  }

  /// Makes the key's thread look at its state again.
  func wake() { eventfd_write(alarm, 1) }

  private func startThread() {
    // Signals belong to the program under test.
    var all = sigset_t()
    var previous = sigset_t()
    sigfillset(&all)
    pthread_sigmask(SIG_SETMASK, &all, &previous)
    defer { pthread_sigmask(SIG_SETMASK, &previous, nil) }
    guard let thread = try? WorkerThread({ Authenticator(port: self).run() }) else {
      preconditionFailure("cannot start a thread")
    }
    thread.detach()
  }

  // MARK: The light

  var isBlinking: Bool { state.withLock { $0.blink?.isTouched == false } }

  func touch() -> Bool {
    defer { wake() }
    return state.withLock {
      guard $0.blink?.isTouched == false else { return false }
      $0.lastBlink?.isTouched = true
      return true
    }
  }

  /// Starts or goes on blinking, for `duration` or else until stopped.
  func blink(for duration: Duration? = nil) -> (start: Duration, isTouched: Bool) {
    state.withLock {
      let current = $0.blink
      if current == nil { memory.update { $0.record.addBlink() } }
      var blink = current ?? Blink(start: .monotonicNow)
      blink.end = duration.map { .monotonicNow + $0 }
      $0.lastBlink = blink
      return (blink.start, blink.isTouched)
    }
  }

  func stopBlinking() { state.withLock { $0.lastBlink = nil } }

  // MARK: Reports

  /// The next report. Nil at the deadline, when woken, and for anything that is not a report.
  func receive(until deadline: Duration?) -> Bytes? {
    let links = state.withLock { $0.links }
    let ready = waitForInput(
      on: links.map(\.descriptor) + [alarm], for: deadline.map { $0 - .monotonicNow })
    guard !ready.isEmpty else { return nil }
    // Oldest link first, so that a departing client's last words precede the next one's first.
    guard let link = links.first(where: { ready.contains($0.descriptor) }) else {
      var count: eventfd_t = 0
      eventfd_read(alarm, &count)
      return nil
    }
    switch link.receive() {
    case .report(let report): return report
    case .closed: state.withLock { $0.links.removeAll { $0 === link } }
    case .nothing: break
    }
    return nil
  }

  /// Like hidraw, gives the report to everyone who has the key open.
  func send(_ report: Bytes) { for link in state.withLock({ $0.links }) { link.send(report) } }

  /// Sleeps, but not past an unplugging.
  func pause(_ duration: Duration) {
    let end = Duration.monotonicNow + duration
    while case let left = end - .monotonicNow, left > .zero, isOpen {
      usleep(UInt32(min(left / .microseconds(1), 5000)))
    }
  }
}
