import KeyGateOS
import KeyGateProcess
import KeyGateProof

/// GnuPG's PIN dialogs, and as much of their protocol as one question takes.
enum Pinentry {
  /// How a pinentry begins. Its output is never the PIN alone.
  private static let greetings = ["OK Pleased to meet you", "OK Your orders please"]

  /// The installed dialogs, the desktop's own first. None where there is no display.
  static var graphicalPrograms: [[UInt8]] {
    guard variable("DISPLAY") != nil || variable("WAYLAND_DISPLAY") != nil else { return [] }
    let isKDE = variable("XDG_CURRENT_DESKTOP")?.contains("KDE") == true
    let kinds = (isKDE ? ["qt", "gnome3"] : ["gnome3", "qt"]) + ["qt5", "gtk-2", "gtk", "fltk"]
    return kinds.compactMap { ProgramSearch.helper("pinentry-\($0)") }
  }

  static func isGreeting(_ output: SecretBytes) -> Bool {
    output.withUnsafeBytes { bytes in greetings.contains { bytes.starts(with: $0.utf8) } }
  }

  /// GNOME's dialog labels its field "Password" whatever it is told, and makes the prompt its heading.
  static func commands(asking question: Askpass.Question) -> String {
    let description = argument(question.request + ["", question.prompt])
    let problem = question.problem.map { "SETERROR \(argument([$0]))\n" } ?? ""
    return "SETTITLE KeyGate\nSETDESC \(description)\nSETPROMPT Security key PIN:\n"
      + "\(problem)GETPIN\nBYE\n"
  }

  /// `lines` hold no control character.
  private static func argument(_ lines: [String]) -> String {
    var lines = lines.map(\.trimmed)
    var width = 1000
    // A command holds 1,000 bytes at most.
    while encoded(lines).utf8.count > 950 {
      width /= 2
      lines = lines.map {
        String($0.unicodeScalars.prefix(width)) + ($0.unicodeScalars.count > width ? "..." : "")
      }
    }
    return encoded(lines)
  }

  /// Joins the `D` lines, in which `%` and two hexadecimal digits stand for a byte.
  static func pin(in reply: SecretBytes, from program: String) throws -> SecretBytes {
    let pin = SecretBytes()
    try reply.withUnsafeBytes { bytes in
      for line in bytes.split(separator: 0x0a) {
        if line.starts(with: "ERR ".utf8) {
          throw failure(String(decoding: line, as: UTF8.self), from: program)
        }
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

  private static func encoded(_ lines: [String]) -> String {
    lines.map { $0.unicodeScalars.map { $0 == "%" ? "%25" : String($0) }.joined() }.joined(
      separator: "%0A")
  }

  private static func failure(_ line: String, from program: String) -> KeyGateError {
    let cancelled = 99
    let code = line.split(separator: " ").dropFirst().first.flatMap { Int($0) } ?? 0
    return code & 0xffff == cancelled
      ? .cancelled : .pinUnavailable("\(program) said \(line.quoted)")
  }
}
