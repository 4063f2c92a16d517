import Glibc

/// A thread of our own: libfido2 blocks, so it must stay off Swift's cooperative pool.
package struct WorkerThread {
  private final class Body {
    let run: @Sendable () -> Void
    init(_ run: @escaping @Sendable () -> Void) { self.run = run }
  }

  private var thread = pthread_t()

  /// Starts the thread. The caller must `join` or `detach` it.
  package init(_ run: @escaping @Sendable () -> Void) throws(SystemError) {
    let body = Unmanaged.passRetained(Body(run))
    let failure = pthread_create(
      &thread, nil,
      { body in
        Unmanaged<Body>.fromOpaque(body!).takeRetainedValue().run()
        return nil
      }, body.toOpaque())
    guard failure == 0 else {
      body.release()
      throw SystemError(failure)
    }
  }

  package func join() { pthread_join(thread, nil) }
  package func detach() { pthread_detach(thread) }
}
