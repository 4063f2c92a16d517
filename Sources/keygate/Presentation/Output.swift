import Glibc
import KeyGate

/// Colour only ever repeats what the words say.
enum Tone: Int {
  case strong = 1
  case bad = 31
  case good = 32
  case waiting = 33

  func paint(_ text: String, for descriptor: Int32) -> String {
    let isWanted = isatty(descriptor) == 1 && variable("NO_COLOR") == nil && !Terminal.isDumb
    return isWanted ? "\u{1b}[\(rawValue)m\(text)\u{1b}[0m" : text
  }
}

/// Results go to stdout, and diagnostics to stderr.
enum Output {
  static func result(_ text: String) throws { try delivering { try writeAll(text + "\n", to: 1) } }

  static func result(_ bytes: SecretBytes) throws {
    try delivering { try bytes.withUnsafeBytes { try writeAll($0, to: 1) } }
  }

  private static func delivering(_ write: () throws -> Void) throws {
    do { try write() } catch let error as SystemError {
      throw KeyGateError(
        .systemFailure, "The output could not be written: \(error.text).",
        hint: "Check where it is redirected to.")
    }
  }

  static func success(_ text: String) throws { try result(Tone.good.paint(text, for: 1)) }

  static func json(_ value: some Encodable) throws {
    // Codable leaves C1 and direction controls bare, and they would act on a terminal.
    let text = String(decoding: try value.json(keys: .convertToSnakeCase), as: UTF8.self)
      .unicodeScalars.map { scalar in
        guard !scalar.isASCII, String(scalar).escaped != String(scalar) else {
          return String(scalar)
        }
        return scalar.utf16.map { "\\u" + String(UInt32($0) | 0x10000, radix: 16).dropFirst() }
          .joined()
      }
    try result(text.joined())
  }

  static func diagnostic(_ line: String) { try? writeAll(line + "\n", to: 2) }

  static func note(_ text: String) { diagnostic("keygate: \(text)") }

  static func report(_ error: KeyGateError) {
    note("\(Tone.bad.paint("error:", for: 2)) \(error.messageWithAttempts)")
    let beganLockout = error.attemptsAfterCharge?.isLockedOut == true
    note("hint: \(beganLockout ? "After the lockout: " : "")\(error.hint)")
  }

  /// Local time, to the second.
  static func timestamp(_ seconds: Double) -> String {
    var (time, parts) = (time_t(min(max(seconds, 0), 1e11)), tm())
    var text = [CChar](repeating: 0, count: 32)
    localtime_r(&time, &parts)
    let count = strftime(&text, text.count, "%F %T", &parts)
    return String(decoding: text[..<count].map { UInt8(truncatingIfNeeded: $0) }, as: UTF8.self)
  }
}

extension String {
  func padded(to width: Int) -> String {
    self + String(repeating: " ", count: Swift.max(width - count, 0))
  }
}
