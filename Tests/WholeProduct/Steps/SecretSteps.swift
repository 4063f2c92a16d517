// The vault: its values, its policy, its readers, and sync.
extension Kind {
  static let secrets = values + vault

  static let sync: [Kind] = [
    Kind("sync", weight: 16) { draw in
      let store = draw.store(among: Store.synced) { model, store in
        model.canOpenVault(store)
          || (model.folder != nil && model.files(of: store).sealedVault == nil)
      }
      guard let store else { return nil }
      var step = draw.request(store, "sync", "/var/sync", for: .approval) { $0.intent = .sync }
      // A machine with no vault needs a key that the other machine knows.
      let other: Store = store == .laptop ? .desktop : .laptop
      let othersKey = draw.usualKey(for: other)
      if !draw.model.canOpenVault(store) { step.keys = othersKey }
      return step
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
    onSecret("secret undo", for: .vaultChange) { .change($0, tokens: []) },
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
    onVault("secret export", ["dev/", "prod/ --format json"]),
  ]

  private static let vault: [Kind] = [
    Kind("secret init", weight: 10) { draw in
      let store = draw.store { $0.hasKey($1) && $0.files(of: $1).sealedVault == nil }
      guard let store else { return nil }
      let file = store.recoveryPrefix + draw.tag
      var step = draw.request(store, "secret init", for: .approval) {
        $0.intent = .makeVault(recoveryFile: file)
      }
      step.call.command += " >\(file)"
      return step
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
    Kind("secret recover", weight: 4) { draw in
      let isNeedless = draw.dice.chance(percent: 15)
      let store = draw.store { model, store in
        model.hasKey(store) && (isNeedless || !model.canOpenVault(store))
          && model.vault(of: store) != nil
      }
      guard let store, let file = draw.model.vault(of: store)?.recoveryFile else { return nil }
      let arguments = "secret recover - \(draw.dice.pick(["--yes", "--keep"]))"
      let keys = draw.usualKey(for: store)
      return draw.step(Call(store, keygate: arguments), keys: keys) {
        $0.command += " <\(file)"
        $0.prize = .approval
      }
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

extension Model {
  fileprivate func isOutsideVault(_ key: Key, of store: Store) -> Bool {
    isEnrolled(key, in: store) && !opensVault(key, in: store)
  }
}
