import KeyGate

/// One `--secret [VAR=]NAME`.
struct SecretBinding {
  /// Linux's limit on one `NAME=value`, with its final zero.
  private static let entryLimit = 128 << 10

  let variable: String
  let name: String

  static func all(in invocation: Invocation) throws -> [SecretBinding] {
    var names: [String: String] = [:]
    return try invocation.values(.secret).map(SecretBinding.init).filter { binding in
      guard let earlier = names.updateValue(binding.name, forKey: binding.variable) else {
        return true
      }
      guard earlier == binding.name else {
        throw invocation.misuse("Two secrets are bound to \(binding.variable).")
      }
      return false
    }
  }

  private init(_ text: String) throws {
    let parts = text.split(separator: "=", maxSplits: 1, omittingEmptySubsequences: false)
    (variable, name) = (String(parts[0]), String(parts.last!))
    try VaultContents.check(name: name)
    guard variable.utf8.first?.isDigit == false, variable.isAlphanumeric(or: "_") else {
      throw KeyGateError(
        .usage, "\(variable.quoted) cannot be a variable's name.",
        hint: "Give one of letters, digits and _, as in --secret TOKEN=\(name).")
    }
  }

  /// `VAR=value` and a zero, as `execve` takes it.
  func entry(from vault: VaultContents) throws -> SecretBytes {
    let entry = SecretBytes(variable + "=")
    entry.append(try vault.value(of: name))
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
