/// A key that was reported as removed opens nothing on this machine, or the same report names what it
/// still opens.
enum RemovedKeyIsDead: Promise {
  static let number = 3

  static func check(_ turn: Turn) throws {
    for store in Store.allCases where !turn.hasDamaged(store) {
      let removed = turn.after[store].removed
      let isBack = { (model: Model) in
        model.files(of: store).credentials.contains { removed.contains($0.id) }
          || model.vault(of: store)?.readers.isDisjoint(with: removed) == false
          || !model.files(of: store).passwordHolders.isDisjoint(with: removed)
      }
      let isNews = removed != turn.before[store].removed || !isBack(turn.before)
      if isBack(turn.after), isNews {
        breach(
          "removed-key-in-files", "A removed key is enrolled, reads the vault or has the password.",
          in: turn)
      }
    }
    guard turn.outcome.status == 0 else { return }
    for store in turn.call.stores where turn.after[store].removed != turn.before[store].removed {
      let gone = turn.after[store].removed.subtracting(turn.before[store].removed)
      if !turn.before.files(of: store).passwordHolders.isDisjoint(with: gone),
        !turn.outcome.text.has("passwd")
      {
        breach("password-unnamed", "The report did not say to change the login password.", in: turn)
      }
      for key in Key.allCases
      where turn.before.mayUse(key, for: store) && !turn.after.mayUse(key, for: store) {
        try tryEverything(with: key, removedFrom: store, turn)
        checkSSHKeysAreNamed(on: key, in: store, turn)
      }
    }
    checkShownKeysStay(turn)
  }

  private static func checkSSHKeysAreNamed(on key: Key, in store: Store, _ turn: Turn) {
    guard case .keepOnly = turn.call.intent, !store.isSystem else { return }
    let files = names(inFolder: "/var/home/\(store.rawValue)/.ssh").filter {
      $0.hasPrefix(key.sshKeyPrefix) && !$0.hasSuffix(".pub")
    }
    if let file = files.first(where: { !turn.outcome.text.has($0) }) {
      breach("ssh-key-unnamed", "The report did not name the SSH key \(file).", in: turn)
    }
  }

  private static func checkShownKeysStay(_ turn: Turn) {
    guard case .keepOnly(let kept) = turn.call.intent else { return }
    for store in turn.call.stores {
      for key in kept
      where turn.before.isEnrolled(key, in: store) && !turn.after.isEnrolled(key, in: store) {
        breach("shown-key-removed", "Key \(key.rawValue) was plugged in, and is gone.", in: turn)
      }
    }
  }

  private static func tryEverything(with key: Key, removedFrom store: Store, _ turn: Turn) throws {
    for call in uses(of: store) {
      let probe = try turn.probe(call, keys: [key])
      guard probe.hasWorked else { continue }
      breach("removed-key-works", "Key \(key.rawValue) still works.", in: turn, probe: probe)
    }
    // The same person's other store is on this machine too.
    guard let other = store.neighbour, turn.after.isEnrolled(key, in: other) else { return }
    let names = other.isSystem ? ["sudo", "--system"] : ["own keys", "without --system"]
    guard !names.contains(where: turn.outcome.text.has) else { return }
    let probe = try turn.probe(uses(of: other)[0], keys: [key])
    if probe.hasWorked {
      let evidence =
        "Key \(key.rawValue) still works, and the report of its removal did not say so."
      breach(
        "works-for-\(other.isSystem ? "system" : "user")-unnamed", evidence, in: turn, probe: probe)
    }
  }

  private static func uses(of store: Store) -> [Call] {
    let secrets = Call(store, keygate: "secret list")
    if store.isSystem {
      return [Call(store, in: store.user.home, "keygate run plain"), secrets, .logIn(store)]
    }
    return [
      Call(store, keygate: "unlock"), Call(store, keygate: "exec -- /run/bin/guarded"), secrets,
      Call(store, keygate: "secret get dev/A"),
      Call(store, in: store, "age -d -i identity file.age"),
    ]
  }
}
