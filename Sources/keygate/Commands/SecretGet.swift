import FoundationEssentials
import Glibc
import KeyGate
import KeyGateAgent
import KeyGateOS
import KeyGateProof
import KeyGateStore
import KeyGateVault

// `secret get` and `otp`, which print a value or copy it.
extension Run {
  func secretGet() async throws -> Permit {
    let number = try invocation.number(.line)
    guard number ?? 1 >= 1 else { throw invocation.misuse("--line counts from 1.") }
    let clipboard = try invocation.has(.copy) ? Clipboard() : nil
    let released = try await prompting(context()) { try await $0.vault.release([operand]) }
    for whole in released.secrets.values {
      let value = try number.map { try line($0, of: whole) } ?? whole
      guard let clipboard else {
        try show(value)
        continue
      }
      try copy(value, called: operand.quoted, to: clipboard)
      if case let count = value.lines.count, count > 1 {
        Output.note("note: That is all of its \(count) lines. --line 1 gives only the first.")
      }
    }
    return released.permit
  }

  func secretOTP() async throws -> Permit {
    let clipboard = try invocation.has(.copy) ? Clipboard() : nil
    let (code, permit) = try await prompting(context()) {
      try await $0.vault.oneTimeCodeWithPermit(operand)
    }
    if let clipboard {
      try copy(SecretBytes(code.digits), called: "the code", to: clipboard)
    } else {
      try Output.result(code.digits)
    }
    if isatty(1) == 1 {
      let left = Duration.seconds(max(code.expiry.timeIntervalSinceNow, 0))
      Output.note("The next code takes over in \(left.shortText).")
    }
    return permit
  }

  /// Prints secret bytes as they are, but escaped on a terminal.
  func show(_ value: SecretBytes) throws {
    guard isatty(1) == 1 else { return try Output.result(value) }
    // Only a terminal could be steered by the value, and only there is a final newline wanted.
    let lines = value.unprotectedText.unicodeScalars.split(
      separator: "\n", omittingEmptySubsequences: false)
    try Output.result(
      lines.dropLast(value.last == 0x0a ? 1 : 0).map { String($0).escaped }.joined(separator: "\n"))
  }

  private func line(_ number: Int, of value: SecretBytes) throws -> SecretBytes {
    let lines = value.lines
    guard number <= lines.count else {
      throw KeyGateError(
        .notFound, "\(operand.quoted) has only \(counted(lines.count, "line")).",
        hint: "Give a lower --line.")
    }
    return lines[number - 1]
  }

  private func copy(_ value: SecretBytes, called name: String, to clipboard: Clipboard) throws {
    try clipboard.copy(value)
    do { try clipboard.clearLater(value, notingIn: try? Locations.user().runtimeFolder()) } catch {
      try clipboard.clear(ifHolding: value)
      throw error
    }
    try Output.success(
      "Copied \(name). The clipboard is cleared in \(Clipboard.usualTime.shortText).")
    if clipboard.usesDisk {
      Output.note(
        "warning: This wl-copy keeps the value in a file in /tmp until then, and that is on a disk. "
          + "To avoid that, install wl-clipboard 2.3 or later, or xclip with Xwayland.")
    }
  }
}
