import Glibc
import KeyGateOS
import KeyGateVault
import Synchronization

/// Carries a command's output streams towards the caller, with the secrets hidden.
final class OutputRelay: Sendable {
  /// The two far ends of one stream.
  struct Stream {
    /// For the command to write to.
    let commandEnd: Descriptor
    /// For the caller to read from.
    let callerEnd: Descriptor
  }

  private struct State {
    var open = 0
    /// The streams that are passing a piece on, which takes as long as the caller does.
    var busy = 0
    var lastOutput = ContinuousClock.now
    var mayBeCutShort = false
  }

  private static let pieceSize = 128 << 10

  /// Can be read whenever a stream has ended.
  let ends: Mailbox<Void>
  /// Each stream starts from a copy.
  private let freshMasker: SecretMasker
  private let stop: Cancellation
  private let state = Mutex(State())

  init(hiding secrets: [SecretBytes]) throws {
    freshMasker = SecretMasker(hidingFromCaller: secrets)
    stop = try Cancellation()
    ends = try Mailbox()
  }

  var hasEnded: Bool { state.withLock { $0.open == 0 } }

  /// Since when nothing has come from the command. Nil while something is being passed on.
  var quietSince: ContinuousClock.Instant? { state.withLock { $0.busy > 0 ? nil : $0.lastOutput } }

  /// A writer may be ended half way through a secret, so an unfinished last word is then left out.
  func expectCut() { state.withLock { $0.mayBeCutShort = true } }

  /// From now on it passes on only what has been written already.
  func finish() { stop.cancel() }

  func addStream() throws -> Stream {
    let source = try Descriptor.widePipe()
    let destination = try Descriptor.widePipe()
    state.withLock { $0.open += 1 }
    // The thread has the only hold on these two, so each closes as it ends.
    try WorkerThread { [self, from = source.reader, to = destination.writer] in
      // If the caller has closed its end, the command gets SIGPIPE.
      do { try copy(from: from, to: to) } catch { expectCut() }
      state.withLock { $0.open -= 1 }
      ends.post(())
    }.detach()
    return Stream(commandEnd: source.writer, callerEnd: destination.reader)
  }

  private func copy(from source: Descriptor, to destination: Descriptor) throws {
    var masker = freshMasker
    let piece = UnsafeMutableRawBufferPointer.allocate(byteCount: Self.pieceSize, alignment: 1)
    defer { piece.deallocate() }
    var masked: [UInt8] = []
    while waitForInput(on: [source.raw, stop.descriptor.raw], for: nil).contains(source.raw) {
      let count = try systemCall { read(source.raw, piece.baseAddress, piece.count) }
      if count == 0 { break }
      masked.removeAll(keepingCapacity: true)
      masker.mask(UnsafeRawBufferPointer(rebasing: piece[..<count])) { masked += $0 }
      try pass(masked, to: destination)
    }
    if !state.withLock(\.mayBeCutShort) { try pass(masker.finish(), to: destination) }
  }

  private func pass(_ bytes: [UInt8], to destination: Descriptor) throws {
    state.withLock { $0.busy += 1 }
    defer {
      state.withLock {
        $0.busy -= 1
        $0.lastOutput = .now
      }
    }
    try bytes.withUnsafeBytes { try writeAll($0, to: destination.raw) }
  }
}
