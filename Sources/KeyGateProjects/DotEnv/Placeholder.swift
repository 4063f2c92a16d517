import KeyGateOS
import KeyGateProof

/// What another tool writes in a file in place of a secret: a reference, or its own ciphertext.
package struct Placeholder: Equatable, Sendable {
  private static let known = [
    // What follows the colon is a public key in base64, whose first byte is 4.
    Self("encrypted:B", of: "dotenvx", resolvedBy: "dotenvx decrypt --stdout"),
    Self("op://", of: "1Password", resolvedBy: "op inject"),
    Self("{{ op://", of: "1Password", resolvedBy: "op inject"),
    Self("{{op://", of: "1Password", resolvedBy: "op inject"),
    Self("ENC[AES256_GCM,", of: "sops", resolvedBy: "sops -d"),
    Self("$ANSIBLE_VAULT;", of: "Ansible"),
    Self("pass://", of: "Proton Pass"),
    Self("keeper://", of: "Keeper"),
    Self("berglas://", of: "Berglas"),
    Self("ref+vault://", of: "vals"),
    Self("ref+awssecrets://", of: "vals"),
    Self("{{resolve:secretsmanager:", of: "CloudFormation"),
    Self("@Microsoft.KeyVault(", of: "Azure"),
  ]

  private let start: String
  let tool: String
  /// The command that prints a file with the real values.
  private let command: String?

  private init(_ start: String, of tool: String, resolvedBy command: String? = nil) {
    self.start = start
    self.tool = tool
    self.command = command
  }

  init?(_ value: SecretBytes) {
    let found = value.withUnsafeBytes { bytes in
      Self.known.first { bytes.starts(with: $0.start.utf8) }
    }
    guard let found else { return nil }
    self = found
  }

  /// Stored, it would look like the secret, and the person might delete what leads to the real one.
  func refusal(toImport name: String, at place: String) -> KeyGateError {
    let example = command.map { ", as `\($0)` does" } ?? ""
    return KeyGateError(
      .invalidInput,
      "\(place): the value of \(name) is a placeholder of \(tool), not the secret. None of the file was used.",
      hint:
        "Have \(tool) print the real values\(example), and pipe them to `keygate secret import -`. "
        + "To store that very text, use `keygate secret set \(name.shellQuoted)`.")
  }
}
