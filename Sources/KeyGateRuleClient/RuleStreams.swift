import Glibc
import KeyGateOS
import KeyGateProcess
import KeyGateProof
import KeyGateRules

/// Makes this process look like a rule's running command: it carries the three streams, and passes
/// on the signals that end a program.
package enum RuleStreams {
  private static let pieceSize = 128 << 10

  /// Returns the command's status, as `waitpid` gives it, once all its output has been written.
  package static func relay(over service: RuleChannel, signals: HeldSignals) throws -> Int32 {
    let failures = try Mailbox<SystemError>()
    let writers = try startCopying(from: service, failures)
    let socket = service.channel.socket.raw
    while !waitForInput(on: [socket, signals.descriptor.raw], for: nil).contains(socket) {
      let numbers = signals.takeAll()
      for signal in RelayedSignal.allCases where numbers.contains(signal.number) {
        try? service.channel.send(RuleNotice.signal(signal))
      }
    }
    let end = Result { try service.receiveEnd() }
    // A reader that takes no more output must not keep this process from being ended.
    signals.takeAll()
    signals.release()
    for writer in writers { writer.join() }
    // After EPIPE the command has had SIGPIPE, if it had more to say.
    if let failure = failures.takeAll().first(where: { $0.code != EPIPE }) {
      throw KeyGateError(
        .systemFailure, "The command ran, but its output could not be written: \(failure.text).",
        hint: "Check where it is redirected to.")
    }
    return try end.get()
  }

  /// Whether stdout and stderr lead to one place, as on a terminal or after `2>&1`.
  package static var hasOneOutput: Bool { fileIdentity(of: 1) == fileIdentity(of: 2) }

  /// Each thread has the only hold on its pipe, so the command learns when that thread ends.
  private static func startCopying(from service: RuleChannel, _ failures: Mailbox<SystemError>)
    throws -> [WorkerThread]
  {
    let (input, output, errors) = try service.receiveStreams()
    // In the background, reading the terminal then fails where it would have stopped the job.
    _ = try HeldSignals([SIGPIPE, SIGTTIN])
    try WorkerThread { try? copy(from: 0, to: input.raw) }.detach()
    return try [(output, 1), (errors, 2)].map { (source: Descriptor, destination: Int32) in
      try WorkerThread {
        do throws(SystemError) { try copy(from: source.raw, to: destination) } catch {
          failures.post(error)
        }
      }
    }
  }

  private static func copy(from source: Int32, to destination: Int32) throws(SystemError) {
    let piece = UnsafeMutableRawBufferPointer.allocate(byteCount: pieceSize, alignment: 1)
    defer { piece.deallocate() }
    while true {
      waitForInput(on: [source], for: nil)
      let count = read(source, piece.baseAddress, piece.count)
      if count == 0 { return }
      if count > 0 {
        try writeAll(UnsafeRawBufferPointer(rebasing: piece[..<count]), waitingFor: destination)
      } else if [EAGAIN, EINTR].contains(errno) || errno == EIO && tcgetpgrp(source) > 0 {
        usleep(50_000)
      } else {
        throw SystemError()
      }
    }
  }
}
