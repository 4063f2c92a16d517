import KeyGateFIDO
import KeyGateModel
import KeyGateOS

/// One key's own thread, so that no key can hold up another. It opens the key at once, and then
/// waits for its one job.
final class KeyThread {
  /// Gets the open key, or the reason why it could not be opened.
  typealias Job = @Sendable (Result<any Authenticator, any Error>, Cancellation) -> Void

  let node: KeyNode
  private let cancellation: Cancellation
  private let jobs: Mailbox<Job>
  private let thread: WorkerThread

  init(opening node: KeyNode, from source: any AuthenticatorSource) throws {
    self.node = node
    cancellation = try Cancellation()
    jobs = try Mailbox()
    thread = try WorkerThread { [cancellation, jobs] in
      let key = Result { try source.open(node, cancellation: cancellation) }
      guard let job = try? jobs.awaitAnswer(cancellation) else { return }
      job(key, cancellation)
    }
  }

  /// Returns once the key has been told to stop blinking, and is closed.
  deinit {
    cancellation.cancel()
    thread.join()
  }

  func run(_ job: @escaping Job) { jobs.post(job) }
}
