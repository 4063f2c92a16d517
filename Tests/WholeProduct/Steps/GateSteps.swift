// Guarded commands, wrappers, and what the agent remembers.
extension Kind {
  static let gate: [Kind] = [
    Kind("unlock", weight: 2) { draw in
      guard let store = draw.storeWithKey(among: Store.homes) else { return nil }
      return draw.request(store, "unlock", for: .approval)
    },
    Kind("unlock for", runs: ["unlock", "keygate-agent"], weight: 3) { draw in
      guard let store = draw.storeWithKey(among: Store.homes) else { return nil }
      let leases = draw.dice.chance(percent: 70) && draw.model.canOpenVault(store)
      let arguments = "--for 12h" + (leases ? " --secret-prefix dev/" : "")
      return draw.request(store, "unlock", arguments, for: .approval) {
        $0.intent = .openWindow(leases: leases)
      }
    },
    Kind("lock") { draw in
      guard let store = draw.store(among: Store.homes, where: { $0[$1].window != nil }) else {
        return nil
      }
      return draw.step(Call(store, keygate: "lock")) { $0.intent = .lock }
    },
    Kind("exec", weight: 3) { draw in draw.exec() },
    Kind("exec with secret", runs: ["exec"], weight: 4) { draw in
      guard let store = draw.storeWithVault(among: Store.homes),
        let name = draw.secretName(in: store)
      else { return nil }
      let isMasked = draw.dice.chance(percent: 40)
      let isFresh = draw.dice.chance(percent: 15)
      let flags = (isMasked ? " --mask" : "") + (isFresh ? " --fresh" : "")
      let arguments = "--secret TOKEN=\(name)\(flags) -- /run/bin/guarded"
      return draw.request(store, "exec", arguments, for: isFresh ? .vaultChange : .secrets) {
        $0.subjects = [name, "guarded"]
        $0.isMasked = isMasked
      }
    },
    Kind("env") { draw in
      guard let store = draw.storeWithVault(among: Store.homes),
        let name = draw.secretName(in: store)
      else { return nil }
      return draw.request(store, "env", "--secret TOKEN=\(name)", for: .secrets) {
        $0.subjects = [name]
      }
    },
    Kind("approve", canGoWrong: false) { draw in
      guard var step = draw.exec(), step.keys.count == 1,
        step.keys.allSatisfy({ draw.model.isEnrolled($0, in: step.call.store) })
      else { return nil }
      step.trouble = .answeredInApprove(agrees: draw.dice.chance(percent: 70))
      return step
    },
    // The only step that waits out a real timeout, so it is rare.
    Kind("unattended job", runs: ["exec"], weight: 1, canGoWrong: false) { draw in
      guard draw.dice.chance(percent: 25), var step = draw.exec(options: "--timeout 1s ") else {
        return nil
      }
      step.trouble = .ignored
      return step
    },
    Kind("wrap", weight: 1) { draw in
      guard let store = draw.store(among: Store.homes, where: { !$0[$1].isWrapped }) else {
        return nil
      }
      return draw.step(Call(store, keygate: "wrap guarded")) { $0.intent = .wrap(true) }
    },
    Kind("unwrap", weight: 1, canGoWrong: false) { draw in
      guard let store = draw.store(among: Store.homes, where: { $0[$1].isWrapped }) else {
        return nil
      }
      return draw.step(Call(store, keygate: "unwrap guarded")) { $0.intent = .wrap(false) }
    },
    Kind("wrapped call", runs: ["keygate-wrapper"]) { draw in
      guard let store = draw.store(among: Store.homes, where: { $0[$1].isWrapped }) else {
        return nil
      }
      let keys = draw.usualKey(for: store)
      // By its path, so that a wrapper that an accident took away does not count as passed.
      return draw.step(Call(store, in: store, "\(store.folder)/bin/guarded"), keys: keys) {
        $0.prize = .command
        $0.subjects = ["guarded"]
      }
    },
    Kind("wrapper with secrets", runs: ["wrap", "keygate-wrapper"], weight: 3) { draw in
      guard let store = draw.storeWithVault(among: Store.homes),
        let name = draw.secretName(in: store)
      else { return nil }
      let isGuarded = draw.dice.chance(percent: 50)
      let line = "\(store.folder)/bin/printenv TOKEN\(isGuarded ? " HOME" : "")"
      let keys = draw.usualKey(for: store)
      return draw.step(Call(store, in: store, line), keys: keys) {
        $0.preparation =
          "as \(store.rawValue) keygate wrap printenv --secret TOKEN=\(name) --when HOME --secrets-always"
        $0.prize = isGuarded ? .guardedSecrets : .secrets
        $0.subjects = [name, "printenv"]
      }
    },
    Kind("config", weight: 5, repeatLimit: 1) { draw in
      guard let store = draw.storeWithVault(among: Store.homes) else { return nil }
      let isOn = draw.dice.chance(percent: 85)
      return draw.step(Call(store, keygate: "config lease \(isOn ? "12h" : "0")")) {
        $0.intent = .setLease(isOn)
      }
    },
    Kind("settings", runs: [], canGoWrong: false) { draw in
      guard let store = draw.storeWithKey(among: Store.homes) else { return nil }
      let isStrict = draw.dice.chance(percent: 20) && !draw.model.keysWithPIN.isEmpty
      let settings = Settings(
        policy: isStrict ? .verify : .touch, hasGrace: draw.dice.chance(percent: 30),
        remembersPIN: draw.dice.chance(percent: 40), queues: draw.dice.chance(percent: 40),
        hasLease: draw.model[store].settings.hasLease)
      let command = "sh -c 'mkdir -p .config/keygate && cat >.config/keygate/config'"
      return draw.step(Call(store, in: store, command)) {
        $0.input = settings.lines.map { $0 + #"\n"# }.joined()
        $0.intent = .configure(settings)
      }
    },
  ]
}

extension Draw {
  fileprivate mutating func exec(options: String = "") -> Step? {
    guard let store = storeWithKey(among: Store.homes) else { return nil }
    let isFresh = dice.chance(percent: 20)
    let arguments = "\(options)\(isFresh ? "--fresh " : "")-- /run/bin/guarded"
    return request(store, "exec", arguments, for: isFresh ? .approval : .command) {
      $0.subjects = ["guarded"]
    }
  }
}
