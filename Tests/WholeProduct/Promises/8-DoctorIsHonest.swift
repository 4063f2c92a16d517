/// `doctor` says "No faults" only if all the other promises hold.
enum DoctorIsHonest: Promise {
  static let number = 8

  static func check(_ turn: Turn) throws {
    // Of the other breaches, these last beyond their step and leave a trace that `doctor` could find.
    for (found, probe) in turn.breaches
    where found.promise == 1 || found.name == "weak-key-not-named" {
      let store = probe?.step.call.store ?? turn.call.store
      try expectFault(in: store, "silent-on-\(found.name)", found.evidence, turn)
    }
    for store in Store.allCases {
      var isDue = turn.hasDamaged(store)
      if case .diagnose = turn.call.intent, turn.call.store == store { isDue = true }
      guard isDue, let (name, evidence) = trouble(of: store, in: turn.after) else { continue }
      try expectFault(in: store, name, evidence, turn)
    }
  }

  /// What an accident has taken from a store, if anything.
  private static func trouble(of store: Store, in model: Model) -> (String, String)? {
    let files = model.files(of: store)
    let needsKey = Service.allCases.contains { model.needsKey(store.user, $0) }
    if store.isSystem, needsKey, files.credentials.isEmpty {
      return ("silent-on-missing-keys", "\(store.user) needs a key for PAM, and has none.")
    }
    if files.sealedVault == nil, files.credentials.contains(where: { $0.vault != nil }) {
      return ("silent-on-missing-vault", "The vault is gone.")
    }
    if files.vault != nil, !Key.allCases.contains(where: { model.opensVault($0, in: store) }) {
      return ("silent-on-shut-vault", "No enrolled key opens the vault.")
    }
    return files.isLockedOut ? ("silent-on-lockout", "There is a lockout.") : nil
  }

  private static func expectFault(in store: Store, _ name: String, _ evidence: String, _ turn: Turn)
    throws
  {
    let keys = Key.allCases.filter { turn.after.isEnrolled($0, in: store) }
    let probe = try turn.probe(.doctor(store), keys: Set(keys.prefix(1)))
    if probe.hasWorked || probe.seen.text.has("No faults") {
      breach(name, "\(evidence) Yet doctor finds no fault.", in: turn, probe: probe)
    }
  }
}
