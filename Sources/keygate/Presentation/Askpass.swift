import KeyGate
import KeyGateOS
import KeyGateProcess

/// The program in `KEYGATE_ASKPASS`, which asks for a PIN where there is no terminal to ask on.
struct Askpass {
  /// How a pinentry program begins its protocol. Its output is never the PIN alone.
  private static let greetings = ["OK Pleased to meet you", "OK Your orders please"]

  private let program: [UInt8]
  private var name: String { String(decoding: program, as: UTF8.self).quoted }

  init?() {
    guard let program = environmentBytes("KEYGATE_ASKPASS"), !program.isEmpty else { return nil }
    self.program = program
  }

  func ask(_ prompt: String, by deadline: ContinuousClock.Instant, _ cancellation: Cancellation)
    throws -> SecretBytes
  {
    func run(_ arguments: [String], input: String = "") throws -> SecretBytes {
      let path = try ProgramSearch.resolve(program, in: ProgramSearch.helperFolders)
      var process = Subprocess(path, arguments)
      process.input = SecretBytes(input)
      process.isTimedBySilence = false
      let result = try process.run(
        within: WaitLimit(timeout: deadline - .now, cancellation: cancellation))
      guard result.succeeded else { throw KeyGateError.cancelled }
      return result.output
    }

    do {
      let output = try run([prompt])
      guard !Self.isGreeting(output) else {
        let description = prompt.replacing("%", with: "%25")
        let commands = "SETTITLE KeyGate\nSETDESC \(description)\nSETPROMPT PIN:\nGETPIN\nBYE\n"
        return try pin(inPinentryReply: run([], input: commands))
      }
      output.removeLineEnding()
      guard !output.contains(0x0a) else {
        throw KeyGateError.pinUnavailable("\(name) printed several lines, so none was sent")
      }
      return output
    } catch let error as SystemError {
      throw .now >= deadline
        ? KeyGateError.pinTimedOut : .pinUnavailable("\(name) failed: \(error.text)")
    }
  }

  private static func isGreeting(_ output: SecretBytes) -> Bool {
    output.withUnsafeBytes { bytes in greetings.contains { bytes.starts(with: $0.utf8) } }
  }

  /// Joins the `D` lines, in which `%` and two hexadecimal digits stand for a byte.
  private func pin(inPinentryReply reply: SecretBytes) throws -> SecretBytes {
    let pin = SecretBytes()
    try reply.withUnsafeBytes { bytes in
      for line in bytes.split(separator: 0x0a) {
        if line.starts(with: "ERR ".utf8) { throw failure(String(decoding: line, as: UTF8.self)) }
        guard line.starts(with: "D ".utf8) else { continue }
        var rest = line.dropFirst(2)
        while let byte = rest.popFirst() {
          let isEscape = byte == UInt8(ascii: "%")
          let escaped =
            isEscape ? UInt8(String(decoding: rest.prefix(2), as: UTF8.self), radix: 16) : nil
          if escaped != nil { rest = rest.dropFirst(2) }
          pin.append(CollectionOfOne(escaped ?? byte))
        }
      }
    }
    return pin
  }

  private func failure(_ line: String) -> KeyGateError {
    let cancelled = 99
    let code = line.split(separator: " ").dropFirst().first.flatMap { Int($0) } ?? 0
    return code & 0xffff == cancelled ? .cancelled : .pinUnavailable("\(name) said \(line.quoted)")
  }
}

extension KeyGateError {
  static func pinUnavailable(_ cause: String) -> Self {
    Self(
      .pinUnavailable, "The key needs its PIN, but \(cause).",
      hint: "Run this on a terminal, or set KEYGATE_ASKPASS to a program that asks, "
        + "such as ssh-askpass or a graphical pinentry.")
  }
}
