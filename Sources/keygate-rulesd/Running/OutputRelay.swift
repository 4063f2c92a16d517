import Glibc
import KeyGateOS
import KeyGateVault

/// Carries one of a command's output streams towards the caller, with the secrets hidden.
struct OutputRelay {
  private static let pieceSize = 128 << 10

  /// For the command to write to.
  let commandEnd: Descriptor
  /// For the caller to read from.
  let callerEnd: Descriptor
  /// Can be read once everything has been passed on, or the caller has closed its end.
  let end: Descriptor

  /// After `stop`, it passes on only what has been written already.
  init(hiding secrets: [SecretBytes], until stop: Cancellation) throws {
    let source = try Descriptor.widePipe()
    let destination = try Descriptor.widePipe()
    let running = try Descriptor.pipe()
    commandEnd = source.writer
    callerEnd = destination.reader
    end = running.reader
    // The thread has the only hold on these three, so each closes as it ends.
    try WorkerThread { [from = source.reader, to = destination.writer, running = running.writer] in
      try? Self.copy(from: from, to: to, hiding: secrets, until: stop)
      withExtendedLifetime(running) {}
    }.detach()
  }

  private static func copy(
    from source: Descriptor, to destination: Descriptor, hiding secrets: [SecretBytes],
    until stop: Cancellation
  ) throws {
    var masker = SecretMasker(hidingFromCaller: secrets)
    let piece = UnsafeMutableRawBufferPointer.allocate(byteCount: pieceSize, alignment: 1)
    defer { piece.deallocate() }
    var masked: [UInt8] = []
    while waitForInput(on: [source.raw, stop.descriptor.raw], for: nil).contains(source.raw) {
      let count = try systemCall { read(source.raw, piece.baseAddress, piece.count) }
      if count == 0 { break }
      masked.removeAll(keepingCapacity: true)
      masker.mask(UnsafeRawBufferPointer(rebasing: piece[..<count])) { masked += $0 }
      try masked.withUnsafeBytes { try writeAll($0, to: destination.raw) }
    }
    try masker.finish().withUnsafeBytes { try writeAll($0, to: destination.raw) }
  }
}
