import Glibc
import KeyGateOS
import KeyGateProcess
import KeyGateProjects

/// Carries a command's stdout and stderr to where they were going, with secrets hidden.
package struct MaskedOutput {
  private final class Stream {
    let source: Descriptor
    let destination: Int32
    var masker: SecretMasker

    init(source: Descriptor, destination: Int32, masker: SecretMasker) {
      self.source = source
      self.destination = destination
      self.masker = masker
    }
  }

  private var streams: [Stream] = []
  /// What the command is to write to. Nil for a stream that is left alone, as a terminal is.
  private(set) var writers: (output: Descriptor?, errors: Descriptor?)

  package init(hiding secrets: [SecretBytes]) throws {
    guard !secrets.isEmpty else { return }
    let masker = SecretMasker(hiding: secrets)
    func add(_ destination: Int32) throws -> Descriptor? {
      // One that closes on exec stands in for a stream that was closed.
      guard isatty(destination) == 0, fcntl(destination, F_GETFD) == 0 else { return nil }
      let pipe = try Descriptor.pipe()
      streams.append(Stream(source: pipe.reader, destination: destination, masker: masker))
      return pipe.writer
    }
    let output = try add(1)
    // After 2>&1, one pipe keeps the two in order.
    writers = (output, fileIdentity(of: 1) == fileIdentity(of: 2) ? output : try add(2))
  }

  /// Whether anything can still come.
  package var isOpen: Bool { !streams.isEmpty }

  /// The command has them now, and a stream ends only once every writer has closed it.
  mutating func closeWriters() { writers = (nil, nil) }

  /// Returns when the streams have ended, or `end` can be read. Then it has passed on all that was
  /// written before.
  mutating func relay(until end: Int32?) {
    while isOpen {
      let ready = waitForInput(on: streams.map(\.source.raw) + [end ?? -1], for: nil)
      if ready.contains(end ?? -1) { break }
      streams = streams.filter { !ready.contains($0.source.raw) || Self.passPiece(of: $0) }
    }
    // The first piece is all that a pipe holds, and the second shows whether it has ended.
    for _ in 0..<2 {
      streams = streams.filter {
        waitForInput(on: [$0.source.raw], for: .zero).isEmpty || Self.passPiece(of: $0)
      }
    }
  }

  /// False once the stream has ended. If its reader has gone, the command then gets SIGPIPE itself.
  private static func passPiece(of stream: Stream) -> Bool {
    var waiting: Int32 = 0
    _ = ioctl(stream.source.raw, UInt(FIONREAD), &waiting)
    let piece = SecretBytes()
    piece.reserve(Int(waiting))
    let hasMore = (try? piece.append(readingFrom: stream.source.raw)) == true
    var masked: [UInt8] = []
    piece.withUnsafeBytes { stream.masker.mask($0) { masked += $0 } }
    if !hasMore { masked += stream.masker.finish() }
    return write(masked, to: stream.destination) && hasMore
  }

  private static func write(_ bytes: [UInt8], to destination: Int32) -> Bool {
    do { try bytes.withUnsafeBytes { try writeAll($0, waitingFor: destination) } } catch {
      if let error = error as? SystemError, error.code != EPIPE {
        let line = "keygate: error: The output could not be written: \(error.text).\n"
        try? writeAll(line, to: STDERR_FILENO)
      }
      return false
    }
    return true
  }
}
