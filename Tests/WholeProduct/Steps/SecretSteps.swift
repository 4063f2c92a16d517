// The vault: its values, its policy, its readers, and sync.
extension Kind {
  static let secrets = values + vault

  static let sync: [Kind] = [
    Kind("sync", weight: 16) { draw in
      draw.storeWithVault(among: Store.synced).map { draw.sync($0) }
    }
  ]

  private static let values: [Kind] = [
    Kind("secret set", weight: 10, repeatLimit: 12) { draw in
      guard let store = draw.storeWithVault() else { return nil }
      let name = draw.dice.pick(Draw.secretNames)
      let tokens = [draw.token] + (draw.dice.chance(percent: 25) ? ["line-\(draw.tag)"] : [])
      return draw.request(store, "secret set", name, for: .vaultChange) {
        $0.input = tokens.joined(separator: #"\n"#)
        $0.intent = .change(name, tokens: tokens)
        $0.subjects = [name]
      }
    },
    Kind("secret import") { draw in
      guard let store = draw.storeWithVault() else { return nil }
      let variable = draw.dice.pick(["A", "B"])
      let token = draw.token
      return draw.request(store, "secret import", "- --prefix dev/", for: .vaultChange) {
        $0.input = "\(variable)=\(token)"
        $0.intent = .change("dev/\(variable)", tokens: [token])
        $0.subjects = ["dev/\(variable)"]
      }
    },
    onSecret("secret get", weight: 5, for: .secrets) { .read($0) },
    onSecret("secret generate", weight: 1, for: .vaultChange) { .change($0, tokens: []) },
    Kind("secret undo") { draw in
      let hasHistory = { (model: Model, store: Store, name: String) in
        model.vault(of: store)?.text.has("earlier \(name) ") == true
      }
      let store = draw.store { model, store in
        Draw.secretNames.contains { hasHistory(model, store, $0) }
      }
      let model = draw.model
      guard let store,
        let name = draw.choose(Draw.secretNames, where: { hasHistory(model, store, $0) })
      else { return nil }
      return draw.request(store, "secret undo", name, for: .vaultChange) {
        $0.intent = .change(name, tokens: [])
        $0.subjects = [name]
      }
    },
    onSecret("secret remove", for: .vaultChange) { .removeSecret($0) },
    onSecret("secret history", weight: 1, for: .secrets) { _ in .none },
    Kind("secret rename") { draw in
      guard let store = draw.storeWithVault(), let old = draw.secretName(in: store) else {
        return nil
      }
      let vault = draw.model.vault(of: store)
      guard let new = draw.choose(Draw.secretNames, where: { vault?.values[$0] == nil }) else {
        return nil
      }
      return draw.request(store, "secret rename", "\(old) \(new)", for: .vaultChange) {
        $0.intent = .renameSecret(old, to: new)
        $0.subjects = [old, new]
      }
    },
    onVault("secret list", ["", "dev/", "--json"]),
    onVault("secret export", ["dev/", "prod/ --format json", "dev/A", "dev/A prod/"]),
  ]

  private static let vault: [Kind] = [
    Kind("secret init", weight: 1, repeatLimit: 1) { draw in
      let store = draw.store { $0.hasKey($1) && $0.files(of: $1).sealedVault == nil }
      return store.map { draw.makeVault(in: $0) }
    },
    Kind("secret new-recovery") { draw in
      guard let store = draw.storeWithVault() else { return nil }
      let file = store.recoveryPrefix + draw.tag
      var step = draw.request(store, "secret new-recovery", for: .vaultChange) {
        $0.intent = .newRecovery(file: file)
        $0.subjects = ["recovery key"]
      }
      step.call.command += " >\(file)"
      return step
    },
    Kind("secret policy", weight: 3) { draw in
      guard let store = draw.storeWithVault() else { return nil }
      let keys = draw.usualKey(for: store)
      let isRaised = draw.model.vault(of: store)?.policy == .touch
      let policy: Policy = isRaised ? .verify : .touch
      guard !isRaised || keys.isSubset(of: draw.model.keysWithPIN) else { return nil }
      return draw.step(Call(store, keygate: "secret policy \(policy) --yes"), keys: keys) {
        $0.intent = .setVaultPolicy(policy)
        $0.prize = .vaultChange
      }
    },
    Kind("secret add-key", weight: 4) { draw in
      let store = draw.store { model, store in
        model.canOpenVault(store) && Key.allCases.contains { model.isOutsideVault($0, of: store) }
      }
      guard let store, let key = draw.key(where: { $0.isOutsideVault($1, of: store) }) else {
        return nil
      }
      var step = draw.request(store, "secret add-key", for: .vaultChange)
      step.keys.insert(key)
      return step
    },
    Kind("secret recover", weight: 1, repeatLimit: 1) { draw in
      draw.storeWithVault().flatMap { draw.recover($0) }
    },
  ]

  /// A command whose one argument is a secret that exists.
  private static func onSecret(
    _ command: String, weight: Int = 2, for prize: Call.Prize,
    intent: @escaping @Sendable (String) -> Call.Intent
  ) -> Kind {
    Kind(command, weight: weight) { draw in
      guard let store = draw.storeWithVault(), let name = draw.secretName(in: store) else {
        return nil
      }
      return draw.request(store, command, name, for: prize) {
        $0.intent = intent(name)
        if prize == .vaultChange || command == "secret get" { $0.subjects = [name] }
      }
    }
  }

  private static func onVault(_ command: String, _ variants: [String]) -> Kind {
    Kind(command, weight: 1) { draw in
      guard let store = draw.storeWithVault() else { return nil }
      let arguments = draw.dice.pick(variants)
      return draw.request(store, command, arguments, for: .secrets)
    }
  }
}

extension Draw {
  mutating func sync(_ store: Store) -> Step {
    let record = store.path(of: .state, uid: 0).replacing("state.json", with: "sync.json")
    let isFolderKnown = dice.chance(percent: 50) && contents(ofFile: record) != nil
    var step = request(store, "sync", isFolderKnown ? "" : "/var/sync", for: .approval) {
      $0.intent = .sync
    }
    // A machine with no vault needs a key that the other machine knows.
    let known = dice.shuffled(Key.allCases).first(where: model.keysOfFolder.contains)
    if let known, !model.canOpenVault(store) { step.keys = [known] }
    return step
  }

  mutating func makeVault(in store: Store) -> Step {
    let file = store.recoveryPrefix + tag
    var step = request(store, "secret init", for: .approval) {
      $0.intent = .makeVault(recoveryFile: file)
    }
    step.call.command += " >\(file)"
    return step
  }

  mutating func recover(_ store: Store) -> Step? {
    guard let file = model.vault(of: store)?.recoveryFile else { return nil }
    let arguments = "secret recover - \(dice.pick(["--yes", "--keep"]))"
    let keys = usualKey(for: store)
    return step(Call(store, keygate: arguments), keys: keys) {
      $0.command += " <\(file)"
      $0.prize = .approval
    }
  }
}

extension Model {
  fileprivate func isOutsideVault(_ key: Key, of store: Store) -> Bool {
    canJoinVault(key, in: store)
      && !opensVault(key, in: store)
      && (vault(of: store)?.policy == .touch || keysWithPIN.contains(key))
  }
}
