import KeyGateOS
import KeyGateProcess
import KeyGateProof

/// A program that asks for a PIN where there is no terminal to ask on.
struct Askpass {
  struct Question {
    let prompt: String
    /// What the PIN is for. Only a pinentry has room to show it, and `problem`.
    let request: [String]
    /// What was wrong with the last answer.
    let problem: String?
  }

  struct Answer {
    let pin: SecretBytes
    let isFromPinentry: Bool
  }

  private let program: [UInt8]
  /// Whether it is known to speak pinentry's protocol. Any other program shows that by its output.
  private let isPinentry: Bool
  private var name: String { String(decoding: program, as: UTF8.self).quoted }

  /// The program in `KEYGATE_ASKPASS` alone, or else each graphical pinentry, then `SSH_ASKPASS`.
  private static var candidates: [Askpass] {
    if let own = Askpass(in: "KEYGATE_ASKPASS") { return [own] }
    let pinentries = Pinentry.graphicalPrograms.map { Askpass(program: $0, isPinentry: true) }
    return pinentries + [Askpass(in: "SSH_ASKPASS")].compactMap { $0 }
  }

  /// A program that cannot ask, as a pinentry for another desktop, passes the question to the next.
  /// Nil if there is no program.
  static func askAny(
    _ question: Question, by deadline: ContinuousClock.Instant, _ cancellation: Cancellation
  ) throws -> Answer? {
    var failure: KeyGateError?
    for askpass in candidates {
      do {
        return try askpass.ask(question, by: deadline, cancellation)
      } catch let error as KeyGateError where error.code == .pinUnavailable {
        failure = error
      }
    }
    if let failure { throw failure }
    return nil
  }

  /// Throws `pinUnavailable` if the program did not work, and `cancelled` if the person said no.
  private func ask(
    _ question: Question, by deadline: ContinuousClock.Instant, _ cancellation: Cancellation
  ) throws -> Answer {
    func run(_ arguments: [String], input: String = "") throws -> Subprocess.Result {
      let path = try ProgramSearch.resolve(program, in: ProgramSearch.helperFolders)
      var process = Subprocess(path, arguments)
      process.input = SecretBytes(input)
      process.isTimedBySilence = false
      return try process.run(
        within: WaitLimit(timeout: deadline - .now, cancellation: cancellation))
    }
    do {
      if !isPinentry {
        let result = try run([question.prompt])
        guard result.succeeded else { throw KeyGateError.cancelled }
        if !Pinentry.isGreeting(result.output) {
          return Answer(pin: try onlyLine(of: result.output), isFromPinentry: false)
        }
      }
      let result = try run([], input: Pinentry.commands(asking: question))
      guard result.succeeded else {
        throw KeyGateError.pinUnavailable("\(name) could not ask for it")
      }
      return Answer(pin: try Pinentry.pin(in: result.output, from: name), isFromPinentry: true)
    } catch let error as SystemError {
      throw .now >= deadline
        ? KeyGateError.pinTimedOut : .pinUnavailable("\(name) failed: \(error.text)")
    }
  }

  private func onlyLine(of output: SecretBytes) throws -> SecretBytes {
    output.removeLineEnding()
    guard !output.contains(0x0a) else {
      throw KeyGateError.pinUnavailable("\(name) printed several lines, so none was sent")
    }
    return output
  }
}

extension Askpass {
  private init?(in variable: String) {
    guard let program = environmentBytes(variable), !program.isEmpty else { return nil }
    self.init(program: program, isPinentry: false)
  }
}
