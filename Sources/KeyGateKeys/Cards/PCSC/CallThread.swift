import KeyGateOS
import KeyGateProcess

/// A thread that makes blocking calls one after another, so that whoever waits for one can give up.
final class CallThread: Sendable {
  private typealias Call = @Sendable () -> Void

  /// Nil ends the thread.
  private let calls: Mailbox<Call?>
  private let end: Mailbox<Bool>

  init() throws {
    calls = try Mailbox()
    end = try Mailbox()
    try WorkerThread { [calls, end] in
      while Self.makeWaitingCalls(in: calls) {}
      end.post(true)
    }.detach()
  }

  /// A process that exits under a call in progress can crash, so the last calls get a moment.
  deinit {
    calls.post(nil)
    waitForInput(on: [end.descriptor.raw], for: .milliseconds(300))
  }

  func post(_ call: @escaping @Sendable () -> Void) { calls.post(call) }

  /// Nil if the deadline passes first. The call is then still made.
  @discardableResult
  func run<Value: Sendable>(
    by deadline: ContinuousClock.Instant?, _ cancellation: Cancellation,
    _ call: @escaping @Sendable () throws -> Value
  ) throws -> Value? {
    let answers = try Mailbox<Result<Value, any Error>>()
    post { answers.post(Result(catching: call)) }
    return try answers.awaitAnswer(until: deadline, cancellation)?.get()
  }

  /// Returns whether to go on.
  private static func makeWaitingCalls(in calls: Mailbox<Call?>) -> Bool {
    waitForInput(on: [calls.descriptor.raw], for: nil)
    for call in calls.takeAll() {
      guard let call else { return false }
      call()
    }
    return true
  }
}
