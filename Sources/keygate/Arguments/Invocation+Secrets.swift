import KeyGate

extension Invocation {
  /// `--secret`, `--secret-prefix`, `--secret-file` and `--env-file`, in the order that they were given.
  func secretSources() throws -> [SecretSource] {
    try ownSecretSources() + wrappers.flatMap { try $0.secretSources() }
  }

  private func ownSecretSources() throws -> [SecretSource] {
    var fileOptions: EnvFileOptions = []
    if has(.expand) { fileOptions.insert(.expand) }
    if has(.keepEnv) { fileOptions.insert(.keepEnvironment) }
    if let flag = Option.envFiles.first(where: has), !has(.envFile) {
      throw misuse("\(flag.flag) needs --env-file.")
    }
    return try secretOptions.map { option, text in
      let parts = text.utf8.split(
        separator: UInt8(ascii: "="), maxSplits: 1, omittingEmptySubsequences: false
      )
      .map { String(decoding: $0, as: UTF8.self) }
      let source: SecretSource
      switch option {
      case .secretPrefix: source = .prefix(text)
      case .envFile: source = .envFileWithOptions(path: text, options: fileOptions)
      case .secretFile where parts.count == 2: source = .file(parts[1], variable: parts[0])
      case .secretFile:
        throw misuse(
          "--secret-file needs a variable for the path, as in KEY_FILE=\(text.shortened(to: 80)).")
      default: source = .secret(parts[parts.count - 1], variable: parts[0])
      }
      try source.check()
      return source
    }
  }

  /// `--format`, as one of `Format`'s cases.
  func format<Format: RawRepresentable<String> & CaseIterable>(or standard: Format) throws -> Format
  {
    guard let text = value(.format) else { return standard }
    guard let format = Format(rawValue: text.lowercased()) else {
      throw KeyGateError(
        .usage, "\(text.quoted) is not a format of `keygate \(command.rawValue)`.",
        hint: "Use one of: \(Format.allCases.map(\.rawValue).joined(separator: ", ")).")
    }
    return format
  }

  func number(_ option: Option) throws -> Int? {
    try value(option).map { text in
      guard let number = Int(text.trimmed) else {
        throw misuse("\(text.quoted) is not a number, for \(option.flag).")
      }
      return number
    }
  }
}
