import KeyGate
import KeyGateOS
import KeyGateVault

/// One `--secret [VAR=]NAME`.
struct SecretBinding {
  /// Linux's limit on one `NAME=value`, with its final zero.
  private static let entryLimit = 128 << 10

  /// Bytes, because Linux tells apart names that Swift takes for equal.
  let variable: [UInt8]
  let name: String

  static func all(in invocation: Invocation) throws -> [SecretBinding] {
    var names: [[UInt8]: String] = [:]
    return try invocation.values(.secret).map(SecretBinding.init).filter { binding in
      guard let earlier = names.updateValue(binding.name, forKey: binding.variable) else {
        return true
      }
      guard earlier == binding.name else {
        throw invocation.misuse("Two secrets are bound to \(binding.variable.shellQuoted).")
      }
      return false
    }
  }

  private init(_ text: String) throws {
    let parts = text.utf8.split(
      separator: UInt8(ascii: "="), maxSplits: 1, omittingEmptySubsequences: false)
    variable = Array(parts[0])
    name = String(decoding: parts.last!, as: UTF8.self)
    try VaultContents.check(name: name)
    guard !variable.isEmpty else {
      throw KeyGateError(
        .usage, "A variable's name cannot be empty.",
        hint: "Give one, as in --secret TOKEN=\(name).")
    }
  }

  /// `VAR=value` and a zero, as `execve` takes it.
  func entry(holding value: SecretBytes) throws -> SecretBytes {
    let entry = SecretBytes(variable + "=".utf8)
    entry.append(value)
    guard !entry.contains(0), entry.count < Self.entryLimit else {
      throw KeyGateError(
        .invalidInput,
        "The secret \(name.quoted) cannot be a variable: it "
          + (entry.contains(0) ? "holds a zero byte." : "is over 128 KiB."),
        hint: "Pipe it to the command with `keygate secret get \(name)`.")
    }
    entry.append([0])
    return entry
  }
}
