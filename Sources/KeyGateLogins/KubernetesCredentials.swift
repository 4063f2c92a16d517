import KeyGateOS
import KeyGateProof
import KeyGateVault

/// What kubectl needs in order to log in to a cluster.
#if hasAttribute(nonexhaustive)
  @nonexhaustive
#endif
public enum KubernetesCredentials: Sendable {
  /// A bearer token.
  case token(SecretBytes)
  /// A client certificate, with any that vouch for it, and its private key. Both are in PEM.
  case certificate(SecretBytes, key: SecretBytes)

  /// The secret is one line, or PEM blocks in any order.
  package init(_ value: SecretBytes, named name: String) throws {
    let lines = value.lines.filter { $0.count > 0 }
    let certificates = Self.blocks(among: lines, labelled: "CERTIFICATE")
    let key = Self.blocks(among: lines, labelled: "PRIVATE KEY")
    if certificates.count > 0, key.count > 0 {
      self = .certificate(certificates, key: key)
    } else if lines.count == 1, lines[0].isOneLineOfText {
      self = .token(lines[0])
    } else {
      throw KeyGateError(
        .invalidInput,
        "\(name.quoted) is neither a token of one line, nor a certificate with its key.",
        hint:
          "Store one, as in `cat client.crt client.key | keygate secret set \(name.shellQuoted)`.")
    }
  }

  private static func blocks(among lines: [SecretBytes], labelled label: String) -> SecretBytes {
    let ending = (label + "-----").utf8
    func isEdge(_ line: SecretBytes, _ word: String) -> Bool {
      line.withUnsafeBytes {
        $0.starts(with: "-----\(word) ".utf8) && $0.suffix(ending.count).elementsEqual(ending)
      }
    }
    let blocks = SecretBytes()
    var isInside = false
    for line in lines {
      if isEdge(line, "BEGIN") { isInside = true }
      guard isInside else { continue }
      blocks.append(line)
      blocks.append("\n".utf8)
      if isEdge(line, "END") { isInside = false }
    }
    return blocks
  }
}
