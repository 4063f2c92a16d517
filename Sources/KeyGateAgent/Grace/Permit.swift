import KeyGateStore

/// Leave to report success, run a guarded command or print a secret.
///
/// A front end cannot make one. It comes from a verified signature, or from a valid `GraceTicket`.
package struct Permit: Sendable {
  // The arguments are not kept: having one to pass is the proof.
  package init(_ approval: Approval) {}
  init(_ window: GraceWindow) {}
  init(_ lease: GraceTicket) {}
}
