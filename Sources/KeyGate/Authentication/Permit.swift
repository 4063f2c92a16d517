/// Leave to report success, run a guarded command or print a secret.
///
/// A front end cannot make one. It comes from a verified signature, or from a valid grace window.
package struct Permit: Sendable {
  /// The name of the key that signed.
  package let keyName: String

  package init(_ approval: Approval) { keyName = approval.keyName }
  init(_ window: GraceWindow) { keyName = window.keyName }
}
