import KeyGateOS
import KeyGateProof

/// The file of a password manager, which KeyGate does not read but can name the way in for.
enum ForeignExport: String {
  case bitwarden = "Bitwarden"
  case onePassword = "1Password"
  case keePass = "KeePass"

  private static let keePassSignature: [UInt8] = [0x03, 0xd9, 0xa2, 0x9a]

  /// Tells by the start of the file: a signature, a heading row, or the first fields.
  init?(_ text: SecretBytes) {
    let start = text.withUnsafeBytes { Array($0.prefix(4096)) }
    let lines = textLines(of: start).map { $0.trimmed.lowercased() }.filter { !$0.isEmpty }
    let first = lines.first ?? ""
    let columns = Set(first.split { ",;\t".contains($0) }.map { $0.filter { $0 != "\"" }.trimmed })
    func starts(with opening: String, andHas marks: String...) -> Bool {
      first.hasPrefix(opening) && marks.contains { mark in lines.contains { $0.contains(mark) } }
    }

    if start.starts(with: Self.keePassSignature) || starts(with: "<", andHas: "<keepassfile")
      || columns.isSuperset(of: ["group", "title", "password"])
      || columns.isSuperset(of: ["account", "login name", "password"])
    {
      self = .keePass
    } else if columns.contains("login_password")
      || starts(with: "{", andHas: #""encrypted""#, #""folders""#, #""items""#)
      || starts(with: "pk", andHas: "data.json")
    {
      self = .bitwarden
    } else if columns.isSuperset(of: ["title", "password"])
      || starts(with: "pk", andHas: "export.attributes", "export.data")
      || starts(with: "{", andHas: #""accounts""#, "***5642bee8", #""securecontents""#)
    {
      self = .onePassword
    } else {
      return nil
    }
  }

  func refusal(of path: String) -> KeyGateError {
    let command =
      switch self {
      case .bitwarden: #"printf %s "$(bw get password ITEM)""#
      case .onePassword: "op read -n op://VAULT/ITEM/password"
      case .keePass: #"printf %s "$(keepassxc-cli show -a Password DATABASE ENTRY)""#
      }
    return KeyGateError(
      .invalidInput,
      "\(path) is from \(rawValue), and KeyGate does not read its files. None of it was used.",
      hint: "For one secret, run `\(command) | keygate secret set NAME`. "
        + "For many, `man keygate` has a command for \(rawValue) under MOVING IN.")
  }
}
