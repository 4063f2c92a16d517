import CLinux
import Glibc

/// A request to stop, as a descriptor, so that every wait can include it and none can miss it.
package final class Cancellation: Sendable {
  package let descriptor: Descriptor

  /// `cancel` never waits, even if a child that shares the descriptor has filled its counter.
  package init() throws {
    descriptor = try Descriptor(eventfd(0, Int32(EFD_CLOEXEC | EFD_NONBLOCK)))
  }

  /// Cancelled for as long as `descriptor` is readable, as a `signalfd` is while a signal pends.
  package init(watching descriptor: Descriptor) { self.descriptor = descriptor }

  package func cancel() { eventfd_write(descriptor.raw, 1) }

  package var isCancelled: Bool { !waitForInput(on: [descriptor.raw], for: .zero).isEmpty }

  package func check() throws { try sleep(for: .zero) }

  package func sleep(for duration: Duration) throws {
    guard waitForInput(on: [descriptor.raw], for: duration).isEmpty else {
      throw CancellationError()
    }
  }

  /// Whether `other` became readable in time.
  package func wait(for other: Int32, until deadline: ContinuousClock.Instant?) throws -> Bool {
    let ready = waitForInput(on: [descriptor.raw, other], for: deadline.map { $0 - .now })
    if ready.contains(descriptor.raw) { throw CancellationError() }
    return !ready.isEmpty
  }
}
