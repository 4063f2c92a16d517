import KeyGateOS

/// An account's login password in clear, on its way to being sealed.
package struct LoginPassword: Sendable {
  let text: SecretBytes
  /// The account's `passwordStamp` when this was its password.
  let stamp: String?

  package init(_ text: SecretBytes, stamp: String?) {
    self.text = text
    self.stamp = stamp
  }
}
