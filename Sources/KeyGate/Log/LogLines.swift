import KeyGateLog
import KeyGateProof
import Synchronization

extension KeyGateContext {
  /// The lines of the log, oldest first, as `keygate log` shows them. No key is asked.
  /// - Parameter verifying: Whether to check each approval's signature, and that no entry before
  ///   it was deleted or moved. ``LogLine/verdict`` has the result.
  public func log(verifying: Bool = false) -> LogLines {
    LogLines(context: self, isVerifying: verifying)
  }
}

/// The lines of the log. They are read as they are asked for, so the log's size does not matter.
public struct LogLines: AsyncSequence, Sendable {
  /// Reads the log in batches, off the caller's thread.
  public struct AsyncIterator: AsyncIteratorProtocol {
    fileprivate let log: LogLines
    fileprivate var reader: BatchReader?
    fileprivate var batch = Batch()

    public mutating func next() async throws(KeyGateError) -> LogLine? {
      if batch.lines.isEmpty, !batch.isLast {
        let reader = try await openedReader()
        batch = try await log.context.onOwnThread { cancellation in
          try cancellation.check()
          return reader.nextBatch()
        }
      }
      if let line = batch.lines.popFirst() { return line }
      if let failure = batch.failure.take() { throw failure }
      return nil
    }

    private mutating func openedReader() async throws(KeyGateError) -> BatchReader {
      if let reader { return reader }
      let opened = try await log.context.perform { [log] call in
        let keyring = log.isVerifying ? try call.engine.keys.load() : nil
        return BatchReader(try LogReader(call.engine.log, verifyingWith: keyring))
      }
      reader = opened
      return opened
    }
  }

  let context: KeyGateContext
  let isVerifying: Bool

  public func makeAsyncIterator() -> AsyncIterator { AsyncIterator(log: self) }
}

private struct Batch {
  var lines: ArraySlice<LogLine> = []
  var isLast = false
  /// What ended the reading, after `lines`.
  var failure: KeyGateError?

  var isFull: Bool {
    guard let first = lines.first, let last = lines.last else { return false }
    return lines.count >= 256 || last.bytesRead - first.bytesRead > 64 << 10
  }
}

private final class BatchReader: Sendable {
  private let reader: Mutex<LogReader>

  init(_ reader: LogReader) { self.reader = Mutex(reader) }

  func nextBatch() -> Batch {
    reader.withLock { reader in
      var batch = Batch()
      do {
        while !batch.isLast, !batch.isFull {
          let hasMore = try reader.next { batch.lines.append($0) }
          batch.isLast = !hasMore
        }
      } catch {
        batch.isLast = true
        batch.failure = KeyGateError(error)
      }
      return batch
    }
  }
}
