/// An attached FIDO device that has not been opened yet.
package struct KeyNode: Hashable, Sendable {
  package let path: String
  /// Untrusted text.
  package let product: String
  /// Changes whenever the device is replugged or its permissions change. Paths get reused.
  package let plugID: String

  package init(path: String, product: String, plugID: String) {
    (self.path, self.product, self.plugID) = (path, product, plugID)
  }
}

/// Where keys are found. The installed programs know only `HidrawBus`.
package protocol KeyBus: Sendable {
  func scan() -> [KeyNode]
  /// A descriptor that reads and writes HID reports, as a hidraw node does.
  func open(_ node: KeyNode) throws(SystemError) -> Descriptor
}
