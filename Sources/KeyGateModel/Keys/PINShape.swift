import KeyGateOS

/// As much of a PIN as tells it from most passwords. Only root's store keeps it.
package struct PINShape: Codable, Equatable, Sendable {
  let length: Int
  package let isNumeric: Bool

  package init(of typed: SecretBytes) {
    let pin = typed.composed ?? typed
    length = pin.count
    isNumeric = pin.withUnsafeBytes { $0.allSatisfy(\.isDigit) }
  }
}
