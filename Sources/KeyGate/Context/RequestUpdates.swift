import KeyGateProof

/// Something that happened during a call.
#if hasAttribute(nonexhaustive)
  @nonexhaustive
#endif
public enum RequestUpdate<Value: Sendable>: Sendable {
  /// What the next touch approves.
  case prompt(Prompt)
  /// What the request is waiting for.
  case progress(AuthenticationProgress)
  /// The call succeeded. This comes last.
  case finished(Value)
}

extension KeyGateContext {
  /// Runs any call, and reports its progress as a sequence.
  ///
  /// The call starts with the loop. The sequence either ends with ``RequestUpdate/finished(_:)`` or
  /// throws. Leaving the loop early, or cancelling its task, stops the key blinking.
  /// - Parameter call: It must make its calls on the context that it is given.
  public func updates<Value>(
    of call: @escaping @Sendable (KeyGateContext) async throws -> Value
  ) -> RequestUpdates<Value> {
    RequestUpdates(context: self, call: call)
  }
}

/// The prompts, the progress and the result of one call.
public struct RequestUpdates<Value: Sendable>: AsyncSequence, Sendable {
  fileprivate typealias Stream = AsyncThrowingStream<RequestUpdate<Value>, any Error>

  /// Hands out the updates in order.
  public struct AsyncIterator: AsyncIteratorProtocol {
    fileprivate var updates: Stream.AsyncIterator
    fileprivate var isFinished = false

    public mutating func next() async throws(KeyGateError) -> RequestUpdate<Value>? {
      guard !isFinished else { return nil }
      do {
        // A cancelled stream just ends, and code after the loop would take that for approval.
        guard let update = try await updates.next() else { throw KeyGateError.cancelled }
        if case .finished = update { isFinished = true }
        return update
      } catch { throw KeyGateError(error) }
    }
  }

  let context: KeyGateContext
  let call: @Sendable (KeyGateContext) async throws -> Value

  public func makeAsyncIterator() -> AsyncIterator {
    let (stream, continuation) = Stream.makeStream()
    var reporting = context
    reporting.onPrompt = { prompt in
      context.onPrompt(prompt)
      continuation.yield(.prompt(prompt))
    }
    reporting.onProgress = { progress in
      context.onProgress(progress)
      continuation.yield(.progress(progress))
    }
    let task = Task { [reporting] in
      do {
        continuation.yield(.finished(try await call(reporting)))
        continuation.finish()
      } catch { continuation.finish(throwing: error) }
    }
    continuation.onTermination = { _ in task.cancel() }
    return AsyncIterator(updates: stream.makeAsyncIterator())
  }
}
