/// An attached FIDO device that has not been opened yet.
package struct KeyNode: Codable, Hashable, Sendable {
  package let path: String
  /// Untrusted text.
  package let product: String
  /// Changes whenever the device is replugged or its permissions change. Paths get reused.
  package let plugID: String

  package init(path: String, product: String, plugID: String) {
    self.path = path
    self.product = product
    self.plugID = plugID
  }

  /// How the `plugID` of a card on a reader starts.
  package static let cardPrefix = "card:"

  package var isCard: Bool { plugID.hasPrefix(Self.cardPrefix) }
}
