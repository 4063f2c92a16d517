import KeyGateOS

/// A variable's value before the vault is open: text, with gaps for secrets.
struct ValueTemplate {
  /// Some of the text, or one gap.
  enum Part {
    case text(SecretBytes)
    case secret(String)
  }

  var parts: [Part]

  init(_ parts: Part...) { self.parts = parts }

  var secrets: [String] {
    parts.compactMap { if case .secret(let name) = $0 { name } else { nil } }
  }

  /// The bytes of text, and one for each secret.
  var size: Int {
    parts.reduce(0) { sum, part in
      if case .text(let text) = part { sum + text.count } else { sum + 1 }
    }
  }

  /// Nil if a secret is missing, or if several parts come to more than `limit` bytes.
  func filled(with secrets: [String: SecretBytes], limit: Int = .max) -> SecretBytes? {
    let whole = SecretBytes()
    for part in parts {
      let bytes: SecretBytes? =
        switch part {
        case .text(let text): text
        case .secret(let name): secrets[name]
        }
      if parts.count == 1 { return bytes }
      guard let bytes, whole.count + bytes.count <= limit else { return nil }
      whole.append(bytes)
    }
    return whole
  }
}
