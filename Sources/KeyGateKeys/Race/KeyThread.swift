import KeyGateOS
import KeyGateProof

/// One key's own thread, so that no key can hold up another.
final class KeyThread {
  /// Gets the open key, or the reason why it could not be opened.
  typealias Job = @Sendable (Result<any Authenticator, any Error>, Cancellation) -> Void

  let node: KeyNode
  private let cancellation: Cancellation
  private let thread: WorkerThread

  init(opening node: KeyNode, from source: any KeyOpener, _ job: @escaping Job) throws {
    self.node = node
    cancellation = try Cancellation()
    thread = try WorkerThread { [cancellation] in
      job(Result { try source.open(node, cancellation: cancellation) }, cancellation)
    }
  }

  /// Returns once the key has been told to stop blinking, and is closed.
  deinit {
    cancellation.cancel()
    thread.join()
  }
}
