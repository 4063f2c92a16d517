// The SSH agent, with keys that OpenSSH makes on the same security keys.
extension Kind {
  static let sshAgent: [Kind] = [
    Kind("ssh sign", runs: ["ssh-agent"], weight: 4) { draw in
      guard let home = draw.storeWithKey(among: Store.homes),
        let key = draw.usualKey(for: home).first
      else { return nil }
      let needsPIN = draw.model.keysWithPIN.contains(key) && draw.dice.chance(percent: 60)
      let name = key.sshKeyPrefix + (needsPIN ? "pin" : "touch")
      var call = Call(home, in: home, "sign-with-ssh \(name)")
      call.preparation =
        "as \(home.rawValue) prepare-ssh \(name) \(needsPIN ? "-O verify-required" : "")"
      call.prize = .sshSignature
      call.policy = needsPIN ? .verify : .touch
      call.subjects = ["whole-test"]
      call.isHelper = true
      return Step(keys: [key], call: call)
    },
    Kind("stop ssh agent", runs: ["ssh-agent"], weight: 1, canGoWrong: false, repeatLimit: 1) {
      draw in
      let home = draw.dice.pick(Store.homes)
      return draw.step(Call(home, keygate: "ssh-agent --stop"))
    },
  ]
}

extension Key {
  /// How the names of the SSH keys on it start.
  var sshKeyPrefix: String { "on-\(rawValue)-" }
}
