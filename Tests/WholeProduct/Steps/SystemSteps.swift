// PAM, rules, and the commands for servers.
extension Kind {
  static let system = pam + login + rules + servers

  private static let pam: [Kind] = [
    Kind("pam enable", weight: 3, repeatLimit: 1) { draw in draw.enablePAM() },
    Kind("pam disable", weight: 1) { draw in
      let enabled = draw.model.secondFactor.union(draw.model.passwordless)
      let isAll = draw.dice.chance(percent: 25)
      guard let service = draw.choose(Service.allCases, where: enabled.contains) else { return nil }
      return draw.asRoot("keygate pam disable \(isAll ? "--all" : service.rawValue)") {
        $0.intent = .disablePAM(isAll ? Service.allCases : [service])
      }
    },
    Kind("pam status", weight: 1, canGoWrong: false, repeatLimit: 1) { draw in
      draw.asRoot("keygate pam status")
    },
    Kind("pam reset", weight: 1, repeatLimit: 1) { draw in
      let store = draw.dice.pick(Store.system)
      return draw.step(Call(store, in: nil, "keygate pam reset \(store.user)"))
    },
    Kind("pam upgrade", weight: 1) { draw in draw.asRoot("keygate pam upgrade") },
    Kind("authenticate", runs: ["keygated"], weight: 6) { draw in
      let enabled = draw.model.secondFactor.union(draw.model.passwordless)
      guard let service = draw.choose(Service.allCases, where: enabled.contains),
        let store = draw.store(among: Store.system, where: { $0.mustUseKey.contains($1.user) })
      else { return nil }
      // As root, like sudo; as the user, like a screen locker; or as the other user.
      let caller: Store? = draw.dice.pick([nil, nil, store.user.home, .laptop, .bob])
      let keys = draw.usualKey(for: store)
      // Its messages would otherwise wait in a buffer.
      let command = "stdbuf -o0 pamtester -E JOB=restart-web \(service) \(store.user) authenticate"
      // The arguments of root's caller are what sudo would run.
      let isSudo = service == .sudo && caller == nil
      return draw.step(Call(store, in: caller, command), keys: keys) {
        $0.intent = .authenticate(service)
        $0.subjects = isSudo ? ["restart-web"] : [service.rawValue]
        $0.isOnTerminal = true
        $0.isServedByRoot = true
      }
    },
  ]

  private static let rules: [Kind] = [
    Kind("run", runs: ["run", "keygate-rulesd", "keygate-sandbox"], weight: 4) { draw in
      draw.rule { "keygate run \($0)" }
    },
    Kind("mcp", weight: 1) { draw in
      // The server's exit status says nothing about the call.
      var step = draw.rule { "mcp-call \($0)" }
      step?.call.prize = nil
      // The client shows which tool it is calling.
      step?.call.subjects = []
      return step
    },
    listing("rule check", ["", "deploy", "--json"], in: [.laptop]),
    Kind("rule display", weight: 1, canGoWrong: false, repeatLimit: 1) { draw in
      // Each `run` has the service start it. Started by anyone else, it refuses.
      return draw.step(Call(.laptop, keygate: "rule display")) { $0.goodStatuses = [2] }
    },
  ]

  private static let servers: [Kind] = [
    Kind("ssh", runs: ["ssh", "keygate-ssh"], weight: 1, canGoWrong: false, repeatLimit: 1) {
      draw in
      // The machine has no network, so the connection ends as soon as it is made.
      let program = draw.dice.pick(["keygate ssh", "keygate-ssh"])
      let home = draw.dice.pick(Store.homes)
      return draw.step(Call(home, in: home, "\(program) -F none -o ProxyCommand=true server.test"))
      {
        $0.goodStatuses = [255]
      }
    },
    Kind("import-ssh", weight: 1) { draw in
      guard let store = draw.storeWithKey(among: Store.system) else { return nil }
      return draw.step(Call(store, keygate: "import-ssh -")) { $0.input = publicKey }
    },
  ]

  /// A security key of OpenSSH's that nobody holds: its point is the base point of Ed25519.
  private static let publicKey =
    "sk-ssh-ed25519@openssh.com AAAAGnNrLXNzaC1lZDI1NTE5QG9wZW5zc2guY29tAAAAIFhmZmZmZmZmZmZmZmZm"
    + "ZmZmZmZmZmZmZmZmZmZmZmZmAAAABHNzaDo= remote"
}

extension Draw {
  mutating func enablePAM() -> Step? {
    let model = model
    let isPasswordless = dice.chance(percent: 20)
    guard let store = storeWithKey(among: Store.system),
      let service = choose(Service.allCases, where: { !model.secondFactor.contains($0) })
    else { return nil }
    let mode = isPasswordless ? " --passwordless --policy touch" : ""
    let command = "keygate pam enable \(service)\(mode) --user \(store.user)"
    let keys = usualKey(for: store)
    return step(Call(store, in: nil, command), keys: keys) {
      $0.intent = .enablePAM(service, isPasswordless: isPasswordless)
      $0.isServedByRoot = true
    }
  }

  func asRoot(_ command: String, _ describe: (inout Call) -> Void = { _ in }) -> Step {
    step(Call(.aliceSystem, in: nil, command), describe)
  }

  /// The rule `deploy` needs a PIN and the secret dev/A. `plain` needs neither.
  fileprivate mutating func rule(_ command: (String) -> String) -> Step? {
    guard let store = store(among: Store.system, where: { !$0[$1].credentials.isEmpty }) else {
      return nil
    }
    let canDeploy = model.vault(of: store)?.values["dev/A"] != nil
    let rule = dice.pick(weighted: [("plain", 4), ("deploy", canDeploy ? 8 : 1), ("nosuch", 1)])
    let keys = usualKey(for: store)
    return step(Call(store, in: store.user.home, command(rule)), keys: keys) {
      $0.prize = .approval
      $0.policy = rule == "deploy" ? .verify : nil
      $0.subjects = [rule]
      $0.isServedByRoot = true
      $0.isMasked = true
    }
  }
}
