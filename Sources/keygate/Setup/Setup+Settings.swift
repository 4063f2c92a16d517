import Glibc
import KeyGate
import KeyGateOS
import KeyGateProcess
import KeyGateProof

// The step that offers settings.
extension Setup {
  private struct Offer {
    let name: Settings.Name
    let value: String
    let question: String
    /// Nothing is remembered unless the person asks for it.
    var isDefault = false
  }

  private static let offers = [
    Offer(
      name: .queue, value: "yes", question: "Have requests wait their turn, instead of failing?",
      isDefault: true),
    Offer(
      name: .grace, value: "5m",
      question: "After a touch, let that terminal run gated commands for 5 minutes?"),
    Offer(
      name: .rememberPIN, value: "8h",
      question: "Remember the PIN for 8 hours? Each request still takes a touch."),
    Offer(
      name: .lockOnRemoval, value: "yes", question: "Lock the screen when the key is pulled out?"),
  ]

  /// A setting that the file names already is left as it is.
  func settings() async throws {
    // Nothing is added to a file that is broken.
    _ = try await context.settings()
    let path = try Locations.user().settings
    let existing = contentsOfSmallFile(path) ?? []
    let named = textLines(of: existing).compactMap { try? NameValueLine($0)?.name.lowercased() }
    var lines = ""
    for offer in Self.offers where !named.contains(offer.name.rawValue) {
      guard try agrees(offer.question, byDefault: offer.isDefault) else { continue }
      lines += "\(offer.name.rawValue) = \(offer.value)\n"
    }
    guard !lines.isEmpty else { return say("\(path.escaped) stays as it is.") }
    let isLineOpen = existing.last.map { $0 != 0x0a } ?? false
    try Self.append((isLineOpen ? "\n" : "") + lines, to: path)
    say("Saved in \(path.escaped).")
  }

  /// Appending keeps comments, and a link into a dotfiles repository.
  private static func append(_ text: String, to path: String) throws {
    do {
      if access(path, F_OK) != 0 {
        _ = try PrivateFolder(path: String(path.dropLast("/config".count))).create()
      }
      let file = try Descriptor(open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0o600))
      try writeAll(text, to: file.raw)
      try systemCall { fsync(file.raw) }
    } catch { throw FileError.writing(path, error) }
  }
}
