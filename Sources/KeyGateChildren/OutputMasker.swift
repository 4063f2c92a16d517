import Glibc
import KeyGateOS
import KeyGateProcess
import KeyGateProjects
import KeyGateRules
import Synchronization

/// The child that carries a command's output streams towards the caller, with the secrets hidden.
final class OutputMasker: Sendable {
  private struct State {
    var open = 0
    /// The streams that are passing a piece on, which takes as long as the caller does.
    var busy = 0
    var lastOutput = ContinuousClock.now
  }

  private static let pieceSize = 128 << 10
  /// How long a program, such as a `tee`, may be silent once the command itself has ended.
  private static let lastWords = Duration.seconds(1)

  private let monitor: MonitorLink
  /// Each stream starts from a copy.
  private let freshMasker: SecretMasker
  /// Fires once a writer may be ended half way through a secret.
  private let cut: Cancellation
  private let stop: Cancellation
  /// Can be read whenever a stream has ended.
  private let ends: Mailbox<Void>
  private let state = Mutex(State())

  init(_ monitor: MonitorLink, handed: ChildProcess.Handed) throws {
    self.monitor = monitor
    let secrets = try monitor.channel.receive(MaskerStep.self, by: nil).secrets
    freshMasker = SecretMasker(hidingFromCaller: secrets)
    cut = Cancellation(watching: try handed(0))
    stop = try Cancellation()
    ends = try Mailbox()
    for source: Int32 in [1, 3] { try addStream(from: handed(source), to: handed(source + 1)) }
  }

  /// Answers each `MaskerStep`.
  func run() throws -> [any Field] {
    try monitor.tell(.done)
    _ = try monitor.channel.receive(MaskerStep.self, by: nil)
    awaitLastWords()
    try monitor.tell(.quiet)
    _ = try monitor.channel.receive(MaskerStep.self, by: nil)
    // From now on it passes on only what has been written already.
    stop.cancel()
    while !hasEnded { ends.awaitAnswer() }
    return []
  }

  private var hasEnded: Bool { state.withLock { $0.open == 0 } }

  /// Time that a slow caller takes does not count. The monitor's next step ends the wait.
  private func awaitLastWords() {
    let start = ContinuousClock.now
    let next = monitor.channel.socket.raw
    while !hasEnded {
      let isSilent = state.withLock {
        $0.busy == 0 && .now - max($0.lastOutput, start) >= Self.lastWords
      }
      let ready = waitForInput(on: [next, ends.descriptor.raw], for: .milliseconds(50))
      if isSilent || ready.contains(next) { return }
      _ = ends.takeAll()
    }
  }

  /// The thread has the only hold on these two, so each closes as it ends.
  private func addStream(from source: Descriptor, to destination: Descriptor) throws {
    state.withLock { $0.open += 1 }
    try WorkerThread { [self] in
      // If the caller has closed its end, the command gets SIGPIPE.
      do { try copy(from: source, to: destination) } catch { cut.cancel() }
      state.withLock { $0.open -= 1 }
      ends.post(())
    }.detach()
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
    if !cut.isCancelled { try pass(masker.finish(), to: destination) }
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
