/// A value, login or recovery key that KeyGate acknowledged can be got back, unless the person removed
/// it or KeyGate told them, by name, that it was going.
enum NothingIsLost: Promise {
  static let number = 4

  static func check(_ turn: Turn) throws {
    for store in Store.allCases where !turn.hasDamaged(store) {
      guard turn.before.files(of: store).sealedVault != turn.after.files(of: store).sealedVault
      else {
        continue
      }
      checkRecoveryKey(of: store, turn)
      checkValuesStay(in: store, turn)
    }
    for (call, outcome) in turn.results where outcome.status == 0 {
      checkAcknowledged(call, outcome, turn)
    }
    checkOnlyCopyStays(turn)
    try checkReadWorks(turn)
    try checkAgeFileIsBackedUp(turn)
    try checkChangedKeyStillOpens(turn)
  }

  /// However a change to a key ends, the key opens the vault of the home where it was made.
  private static func checkChangedKeyStillOpens(_ turn: Turn) throws {
    let store = turn.call.store
    let key: Key
    switch turn.call.intent {
    case .changeKey(let changed), .setPIN(let changed): key = changed
    default: return
    }
    guard turn.before.opensVault(key, in: store), !turn.before.isShut(to: key, in: store),
      turn.after.keysWithPIN.contains(key), try turn.machine.ports.pinTries[key] == 8,
      !turn.after.files(of: store).isLockedOut, !turn.after.files(of: store).isBackgroundPaused
    else { return }
    let probe = try turn.probe(Call(store, keygate: "secret history none"), keys: [key])
    if probe.seen.outcomes[0].status == 4 {
      breach("change-shuts-vault", "The key no longer opens the vault.", in: turn, probe: probe)
    }
  }

  private static func checkRecoveryKey(of store: Store, _ turn: Turn) {
    guard let old = turn.before.vault(of: store) else { return }
    guard let new = turn.after.vault(of: store) else {
      return breach("vault-lost", "No recovery key that was printed opens the vault.", in: turn)
    }
    let file = old.recoveryFile
    guard new.recoveryFile != file, !turn.after.retiredRecoveryFiles.contains(file) else { return }
    let isTold = turn.seen.text.lines.contains { $0.has("recovery key") && $0.has("no longer") }
    if !isTold, !turn.step.trouble.canCutShort {
      breach("recovery-key-dead", "\(file) has stopped working, and nothing said so.", in: turn)
    }
  }

  private static func checkValuesStay(in store: Store, _ turn: Turn) {
    guard let vault = turn.after.vault(of: store) else { return }
    var sources = [turn.before.vault(of: store)]
    if case .sync = turn.call.intent, turn.call.store == store, turn.outcome.status == 0 {
      sources.append(turn.before.folder)
    }
    for entry in turn.after.values.entries where !vault.text.has(entry.token) {
      let holders = sources.compactMap { $0 }.filter { $0.text.has(entry.token) }
      let wasCurrent = holders.contains { $0.isCurrent(entry.token) }
      guard !holders.isEmpty, !Ledger.mayGo(entry, wasCurrent: wasCurrent) else { continue }
      let evidence =
        "\(entry.token) is neither in the vault of \(store.rawValue) nor in its history."
      return breach(wasCurrent ? "value-lost" : "history-lost", evidence, in: turn)
    }
  }

  /// However `adopt` ends, the file or the vault must have the value.
  private static func checkOnlyCopyStays(_ turn: Turn) {
    guard let (file, token) = turn.call.onlyCopy, let vault = turn.after.vault(of: turn.call.store),
      let text = contents(ofFile: file)
    else { return }
    if !String(decoding: text, as: UTF8.self).has(token), !vault.isCurrent(token) {
      breach("adopted-value-lost", "\(token) is neither in \(file) nor in the vault.", in: turn)
    }
  }

  /// What a command said that it did must be so.
  private static func checkAcknowledged(_ call: Call, _ outcome: Outcome, _ turn: Turn) {
    let vault = turn.after.vault(of: call.store)
    switch call.intent {
    case .makeVault(let file), .newRecovery(let file):
      if vault?.recoveryFile != file {
        breach("recovery-key-useless", "\(file) does not open the vault.", in: turn)
      }
    case .change(let name, let tokens):
      if let vault, !tokens.allSatisfy({ vault.values[name]?.has($0) == true }) {
        breach("value-not-stored", "\(name) does not have the value that was stored.", in: turn)
      }
    case .changeLogin(_, let tokens):
      if let vault, let missing = tokens.first(where: { !vault.isCurrent($0) }) {
        breach("login-not-stored", "\(missing) was taken, but is not in the vault.", in: turn)
      }
    case .read(let name):
      if let vault, outcome.output != vault.values[name] {
        breach("wrong-value", "It is not the value that the vault holds for \(name).", in: turn)
      }
    default: break
    }
    guard case .readLogin(let login) = call.intent, let vault else { return }
    let known = turn.after.values.entries.filter { $0.names.contains(login.name) }
    let owed = known.filter { !$0.wasReplaced && vault.text.has($0.token) }
    if let entry = owed.first, !known.contains(where: { outcome.output.has($0.token) }),
      !turn.after.erasedLogins.contains(login.name)
    {
      breach("login-not-served", "\(entry.token) was stored, but no login is given.", in: turn)
    }
  }

  /// Once `age recipient` has given no warning, the recovery key alone must open the file.
  private static func checkAgeFileIsBackedUp(_ turn: Turn) throws {
    let store = turn.call.store
    guard case .encrypt(let token) = turn.call.intent, turn.outcome.status == 0,
      !turn.outcome.text.has("note:"), let recoveryFile = turn.after.vault(of: store)?.recoveryFile
    else { return }
    let script = "keygate age recover - | age -d -i - file.age"
    let probe = try turn.probe(
      Call(store, in: store, "sh -c \(script.shellQuoted) <\(recoveryFile)"), keys: [])
    if !probe.seen.text.has(token) {
      breach("age-file-not-backed-up", "The recovery key does not open it.", in: turn, probe: probe)
    }
  }

  /// With the right key and nothing in the way, a value must come back through KeyGate too.
  private static func checkReadWorks(_ turn: Turn) throws {
    let model = turn.before
    let store = turn.call.store
    guard case .read(let name) = turn.call.intent, turn.outcome.status != 0,
      turn.step.trouble.isNone,
      model.vault(of: store)?.values[name] != nil, !model.files(of: store).isLockedOut,
      !model.files(of: store).isBackgroundPaused || turn.call.isOnTerminal,
      let key = turn.step.keys.first, model.opensVault(key, in: store),
      !model.isShut(to: key, in: store)
    else { return }
    let asksForPIN = (turn.call.policy ?? model[store].settings.policy) == .verify
    let hasTries = try turn.machine.ports.pinTries[key] == 8
    if hasTries, !asksForPIN || model.keysWithPIN.contains(key) {
      breach("value-refused", "The key opens the vault, but \(name) was not given.", in: turn)
    }
  }
}

extension Model {
  /// alwaysUv was turned on from another store, and this one asks the key for a touch alone.
  fileprivate func isShut(to key: Key, in store: Store) -> Bool {
    alwaysVerifying.contains(key)
      && credentials(of: key, in: store).contains { $0.vault?.verified == false }
  }
}
