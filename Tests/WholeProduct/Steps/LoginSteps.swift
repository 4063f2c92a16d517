// The login screen, and the keyring that the sealed password opens.
extension Kind {
  static let login: [Kind] = [
    Kind("pam keyring", weight: 4) { draw in
      guard let store = draw.store(among: Store.system, where: { $0.canSeal(in: $1) }) else {
        return nil
      }
      let forgets = draw.dice.chance(percent: 10)
      let command = "keygate pam keyring --user \(store.user)" + (forgets ? " --forget" : "")
      let keys = draw.usualKey(for: store)
      return draw.step(Call(store, in: nil, command), keys: keys) {
        $0.input = Person.password + #"\n"#
      }
    },
    Kind("enable greeter", runs: ["pam enable"], weight: 4, repeatLimit: 1) { draw in
      guard !draw.model.greeterUsesKey,
        let store = draw.store(among: Store.system, where: { $0.canSeal(in: $1) })
      else { return nil }
      let command = "keygate pam enable greetd --passwordless --keyring --user \(store.user)"
      let keys = draw.usualKey(for: store)
      return draw.step(Call(store, in: nil, command), keys: keys) { $0.isServedByRoot = true }
    },
    Kind("log in", runs: ["keygated"], weight: 6) { draw in
      guard draw.model.greeterUsesKey,
        let store = draw.store(
          among: Store.system, where: { !$0.files(of: $1).passwordHolders.isEmpty })
      else { return nil }
      // As root, like a greeter, or as a program of the user's.
      let caller: Store? = draw.dice.pick([nil, nil, store.user.home])
      let keys = draw.usualKey(for: store)
      return draw.step(.logIn(store, by: caller), keys: keys)
    },
  ]
}

extension Call {
  /// The password is never typed, so only the key can get it to the keyring.
  static func logIn(_ store: Store, by caller: Store? = nil) -> Call {
    var call = Call(store, in: caller, "stdbuf -o0 pamtester greetd \(store.user) authenticate")
    call.input = #"pin:4711\n"#
    call.prize = .approval
    call.policy = .verify
    call.subjects = ["greetd"]
    call.isServedByRoot = true
    return call
  }
}

extension Model {
  fileprivate func canSeal(in store: Store) -> Bool {
    keysWithPIN.contains { canJoinVault($0, in: store) }
  }
}
