import Glibc
import KeyGateOS
import KeyGateProof

extension Account {
  /// The user whose keys root manages.
  package init(inSystemStore name: String) throws {
    try Self.requireRoot()
    guard let account = Account(named: name) else {
      throw KeyGateError(
        .notFound, "There is no user named \(name.quoted).", hint: "Check the spelling.")
    }
    self = account
  }

  package static func requireRoot() throws {
    guard geteuid() == 0 else {
      throw KeyGateError(
        .needsRoot, "Only root can manage the system's keys.", hint: "Run this with sudo.")
    }
  }
}
