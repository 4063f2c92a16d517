import FoundationEssentials
import KeyGateOS
import KeyGateProof
import KeyGateVault

/// A text in which secrets are exported. An import reads either back, byte for byte.
#if hasAttribute(nonexhaustive)
  @nonexhaustive
#endif
public enum ExportFormat: String, CaseIterable, Sendable {
  /// `NAME='value'`, or `NAME:base64=...` for a value that is not plain text.
  case dotenv
  /// One object. Each value is a string, or `{"base64": "..."}` if it is not plain text.
  case json
}

/// Writes and reads those texts. They hold no control character, so they are safe on a terminal.
package enum SecretExport {
  package static func text(of secrets: [String: SecretBytes], as format: ExportFormat) throws
    -> SecretBytes
  {
    let text = SecretBytes()
    switch format {
    case .json:
      text.append(try secrets.mapValues(ExportedValue.init).json(layout: .prettyPrinted))
      text.append("\n".utf8)
    case .dotenv:
      for (name, value) in secrets.sorted(by: { $0.key < $1.key }) {
        text.append(line(name, ExportedValue(value)).utf8)
      }
    }
    guard secrets.count <= DotEnv.entryLimit, text.count <= VaultContents.sizeLimit else {
      throw KeyGateError(
        .limitExceeded,
        "The export would be over what an import takes: 64 MiB and 100,000 entries.",
        hint: "Export one prefix at a time, or copy the vault with `keygate sync FOLDER`.")
    }
    return text
  }

  /// Reads JSON or a `.env` file, in which no line starts with a brace. `folder` goes before each name.
  package static func parse(_ text: SecretBytes, path: String, folder: String) throws -> DotEnvFile
  {
    do { return try parseOwn(text, path: path, folder: folder) } catch {
      throw ForeignExport(text)?.refusal(of: path) ?? error
    }
  }

  private static func parseOwn(_ text: SecretBytes, path: String, folder: String) throws
    -> DotEnvFile
  {
    let json = text.withUnsafeBytes { bytes in
      let rest = bytes.dropFirst(bytes.starts(with: byteOrderMark) ? 3 : 0).drop(
        while: " \t\r\n".utf8.contains)
      return rest.first == UInt8(ascii: "{") ? Data(rest) : nil
    }
    guard let json else {
      var file = try DotEnv.parse(text, path: path, folder: folder)
      try file.checkHasNoPlaceholder()
      file.leaveOutOwnReferences()
      return file
    }
    // The decoder's own words could quote a secret.
    guard let values = try? JSONDecoder().decode([String: ExportedValue].self, from: json) else {
      throw KeyGateError(
        .invalidInput, "\(path) is not a JSON object of names and values. None of it was used.",
        hint: #"Give each value as a string, or as {"base64": "..."}."#)
    }
    guard values.count <= DotEnv.entryLimit else { throw KeyGateError.tooManyEntries(in: path) }
    var file = DotEnvFile(path: path)
    for (name, value) in values {
      let bytes = value.bytes
      try VaultContents.check(name: name.isEmpty ? name : folder + name, value: bytes)
      if case .text = value, let placeholder = Placeholder(bytes) {
        throw placeholder.refusal(toImport: folder + name, at: path)
      }
      file.secrets[folder + name] = bytes
    }
    return file
  }

  private static func line(_ secretName: String, _ value: ExportedValue) -> String {
    let name = secretName.isPlainSecretName ? secretName : doubleQuoted(secretName)
    switch value {
    case .binary(let data): return "\(name)\(DotEnv.base64Mark)=\(data.base64EncodedString())\n"
    case .text(let text) where !text.utf8.contains(where: "'\\\n\r".utf8.contains):
      return "\(name)='\(text)'\n"
    case .text(let text): return "\(name)=\(doubleQuoted(text))\n"
    }
  }

  private static func doubleQuoted(_ text: String) -> String {
    let escapes: [Unicode.Scalar: String] = [
      "\\": #"\\"#, "\"": #"\""#, "\n": #"\n"#, "\r": #"\r"#,
    ]
    var quoted = "\""
    for scalar in text.unicodeScalars { quoted += escapes[scalar] ?? String(scalar) }
    return quoted + "\""
  }
}

private enum ExportedValue: Codable {
  case text(String)
  case binary(Data)

  private struct Binary: Codable { let base64: Data }

  init(_ value: SecretBytes) {
    let data = value.withUnsafeBytes { Data($0) }
    let printable = String(validating: data.filter { !"\t\n\r".utf8.contains($0) }, as: UTF8.self)
    // As text, a reference or a placeholder would be taken for one.
    if let printable, printable.escaped == printable, SecretReference.name(in: value) == nil,
      Placeholder(value) == nil,
      let text = String(validating: data, as: UTF8.self)
    {
      self = .text(text)
    } else {
      self = .binary(data)
    }
  }

  init(from decoder: any Decoder) throws {
    let text = try? decoder.singleValueContainer().decode(String.self)
    self = try text.map(Self.text) ?? .binary(Binary(from: decoder).base64)
  }

  func encode(to encoder: any Encoder) throws {
    switch self {
    case .text(let text): try text.encode(to: encoder)
    case .binary(let data): try Binary(base64: data).encode(to: encoder)
    }
  }

  var bytes: SecretBytes {
    switch self {
    case .text(let text): SecretBytes(text)
    case .binary(let data): SecretBytes(data)
    }
  }
}
