// Enrolling keys, taking them out, and their PINs.
extension Kind {
  static let keys: [Kind] = [
    Kind("enroll", weight: 4) { draw in
      let store = draw.store { $0.hasKey($1) && $0.files(of: $1).credentials.count < 3 }
      return store.flatMap { draw.enroll(in: $0) }
    },
    // alice's second home has no system store of its own, so it takes no part in these.
    Kind("enroll everywhere", runs: ["enroll", "system keys"], weight: 3, repeatLimit: 1) { draw in
      guard let store = draw.storeWithKey(among: [.laptop, .bob]),
        let (key, keys) = draw.newKey(for: store),
        keys.subtracting([key]).allSatisfy({ draw.model.canJoinVault($0, in: store) })
      else { return nil }
      let arguments = "enroll --everywhere --name \(key)-\(draw.tag.prefix(3))"
      return draw.step(Call(store, keygate: arguments), keys: keys) {
        $0.intent = .enrollEverywhere(key)
      }
    },
    Kind("lost", runs: ["lost", "system remove"], weight: 3, repeatLimit: 2) { draw in
      guard let store = draw.storeWithKey(among: [.laptop, .bob]) else { return nil }
      let found = Set(Key.allCases).subtracting(draw.model.lost)
      let keys = draw.dice.chance(percent: 50) ? found : draw.usualKey(for: store)
      return draw.step(Call(store, keygate: "lost --yes"), keys: keys) {
        $0.intent = .keepOnly(keys)
      }
    },
    Kind("system rename", weight: 1, repeatLimit: 1) { draw in
      guard let store = draw.storeWithKey(among: Store.system),
        let credential = draw.credential(in: store)
      else { return nil }
      return draw.step(
        Call(store, keygate: "system rename \(credential.id)=key-\(draw.tag.prefix(3))"))
    },
    Kind("import-u2f", weight: 1, canGoWrong: false) { draw in
      guard let store = draw.store(where: { $0.files(of: $1).credentials.count < 2 }),
        let (key, keys) = draw.newKey(for: store), !draw.model.keysWithPIN.contains(key)
      else { return nil }
      var call = Call(store, keygate: "import-u2f /run/u2f-keys --origin pam://here")
      call.preparation = "make-u2f-file \(key.rawValue) \(store.user) >/run/u2f-keys"
      call.intent = .enroll(key)
      return Step(keys: keys, call: call)
    },
    Kind("remove", weight: 3) { draw in
      guard let store = draw.store(where: { $0.hasKey($1) && $0.isWorthThinning($1) }),
        let credential = draw.credential(in: store)
      else { return nil }
      return draw.request(store, "remove", credential.name.shellQuoted, for: .approval) {
        $0.intent = .removeKey(credential)
        $0.subjects = [credential.name]
      }
    },
    Kind("rename", weight: 1) { draw in
      guard let store = draw.storeWithKey(), let credential = draw.credential(in: store) else {
        return nil
      }
      let arguments = "rename \(credential.name.shellQuoted) key-\(draw.tag.prefix(3))"
      return draw.step(Call(store, keygate: arguments))
    },
    Kind("reset", weight: 1, repeatLimit: 1) { draw in draw.storeWithKey().map(draw.reset) },
    Kind("pin set", weight: 3, canGoWrong: false) { draw in
      guard let key = draw.key(where: { !$0.keysWithPIN.contains($1) }) else { return nil }
      return draw.step(Call(draw.dice.pick(Store.homes), keygate: "pin set"), keys: [key]) {
        $0.intent = .setPIN(key)
        $0.isOnTerminal = true
      }
    },
    Kind("pin change", weight: 1) { draw in
      guard let key = draw.key(where: { $0.keysWithPIN.contains($1) }) else { return nil }
      return draw.step(Call(draw.dice.pick(Store.homes), keygate: "pin change"), keys: [key]) {
        $0.isOnTerminal = true
      }
    },
    Kind("pin always on", runs: ["pin always"], weight: 2, repeatLimit: 1) { draw in
      guard let home = draw.storeWithKey(among: Store.homes),
        let key = draw.usualKey(for: home).first,
        draw.model.keysWithPIN.contains(key)
      else { return nil }
      return draw.step(Call(home, keygate: "pin always on"), keys: [key]) {
        $0.intent = .changeKey(key)
      }
    },
    Kind("pin always off", runs: ["pin always"], weight: 6, repeatLimit: 1) { draw in
      guard let key = draw.model.alwaysVerifying.min() else { return nil }
      return draw.step(Call(draw.dice.pick(Store.homes), keygate: "pin always off"), keys: [key])
    },
    Kind("fingerprint add", weight: 3, repeatLimit: 1) { draw in
      let key = Key.withSensor
      guard draw.model.keysWithPIN.contains(key), !draw.model.keysWithFinger.contains(key) else {
        return nil
      }
      let call = Call(draw.dice.pick(Store.homes), keygate: "fingerprint add thumb")
      return draw.step(call, keys: [key]) { $0.intent = .changeKey(key) }
    },
    Kind("fingerprint list", weight: 1, repeatLimit: 1) { draw in
      draw.step(Call(draw.dice.pick(Store.homes), keygate: "fingerprint list"), keys: [.withSensor])
    },
    Kind("fingerprint remove", weight: 3, repeatLimit: 1) { draw in
      guard let key = draw.model.keysWithFinger.first else { return nil }
      return draw.step(
        Call(draw.dice.pick(Store.homes), keygate: "fingerprint remove thumb"), keys: [key])
    },
    Kind("setup", weight: 1, canGoWrong: false) { draw in
      guard let store = draw.storeWithKey() else { return nil }
      let keys = draw.usualKey(for: store)
      return draw.step(Call(store, keygate: "setup"), keys: keys) {
        $0.isOnTerminal = true
        $0.agrees = false
      }
    },
    Kind("doctor", weight: 3, canGoWrong: false) { draw in
      guard let store = draw.store(where: { !$0[$1].credentials.isEmpty }) else { return nil }
      return Step(keys: draw.usualKey(for: store), call: .doctor(store))
    },
    listing("list", ["", "--json"], in: Store.allCases),
    Kind("list everywhere", runs: ["list"], weight: 1, canGoWrong: false, repeatLimit: 1) { draw in
      guard let store = draw.storeWithKey(among: [.laptop, .bob]) else { return nil }
      let keys = draw.usualKey(for: store)
      return draw.step(Call(store, keygate: "list --everywhere"), keys: keys)
    },
    listing("status", ["", "--json"], in: Store.allCases),
    listing(
      "log", ["--last 5", "--verify --last 1", "--json --last 2", "--secret dev/A"],
      in: Store.allCases),
    listing("help", ["", "secret set", "--man"], in: [.laptop]),
    listing("completions", ["bash", "zsh", "fish"], in: [.laptop]),
    listing("version", in: [.laptop]),
  ]
}

extension Call {
  static func doctor(_ store: Store) -> Call {
    var call = Call(store, keygate: "doctor")
    call.intent = .diagnose
    return call
  }
}

extension Model {
  /// The last key of a vault cannot be removed.
  fileprivate func isWorthThinning(_ store: Store) -> Bool {
    files(of: store).credentials.count > 1 || (store.isSystem && vault(of: store) == nil)
  }
}

extension Draw {
  mutating func enroll(in store: Store) -> Step? {
    guard let (key, keys) = newKey(for: store) else { return nil }
    let isStrict = dice.chance(percent: 15) && model.keysWithPIN.contains(key)
    let arguments = "enroll --name \(key)-\(tag.prefix(3))" + (isStrict ? " --policy verify" : "")
    return step(Call(store, keygate: arguments), keys: keys) { call in
      call.intent = .enroll(key)
      if !model.files(of: store).credentials.isEmpty { call.prize = .approval }
    }
  }

  func reset(_ store: Store) -> Step {
    step(Call(store, keygate: "reset --yes")) { $0.intent = .reset }
  }

  /// A key that is not enrolled, and the keys to plug in: it, and one that can approve it.
  fileprivate mutating func newKey(for store: Store) -> (Key, Set<Key>)? {
    let approver = usualKey(for: store).filter { model.isEnrolled($0, in: store) }
    // Even a careless person takes a new key, so that the model knows which key was enrolled. For that,
    // no key may be in that has only a credential from pam_u2f, since it can be enrolled anew.
    guard approver.allSatisfy({ model.canJoinVault($0, in: store) }) else {
      return nil
    }
    let key = dice.shuffled(Key.allCases).first {
      !model.lost.contains($0) && !model.isEnrolled($0, in: store)
    }
    return key.map { ($0, approver.union([$0])) }
  }

  /// A lost key's comes first.
  fileprivate mutating func credential(in store: Store) -> Credential? {
    let keys = dice.shuffled(Key.allCases)
    let ordered = keys.filter(model.lost.contains) + keys
    return ordered.flatMap { model.credentials(of: $0, in: store) }.first
  }
}
