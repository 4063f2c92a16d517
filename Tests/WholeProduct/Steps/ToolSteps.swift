// The helpers, called as git, Docker, the AWS tools and age call them.
extension Kind {
  static let tools = git + docker + aws + age + sshAgent

  private static let gitCommands = ["credential git", "git-credential-keygate"]
  private static let dockerCommands = ["credential docker", "docker-credential-keygate"]
  private static let registry = Login(secretName: "docker/registry.test", account: "me")

  private static let git: [Kind] = [
    Kind("git store", runs: gitCommands, weight: 3, repeatLimit: 12) { draw in
      let login = draw.gitLogin()
      let password = draw.token
      return draw.git(
        "store", login, ["password=\(password)"], .changeLogin(login, tokens: [password]))
    },
    Kind("git refresh", runs: gitCommands) { draw in
      // git stores a login again after each use, perhaps with a new token to refresh it by.
      let login = draw.gitLogin()
      let store = draw.storeWithVault(among: Store.homes)
      guard let store, let password = draw.model.password(of: login, in: store) else { return nil }
      let refresh = "refresh-\(draw.tag)"
      let fields = ["password=\(password)", "oauth_refresh_token=\(refresh)"]
      return draw.git(
        "store", login, fields, .changeLogin(login, tokens: [password, refresh]), in: store)
    },
    Kind("git get", runs: gitCommands, weight: 4) { draw in
      let login = draw.gitLogin()
      return draw.git("get", login, [], .readLogin(login))
    },
    Kind("git erase", runs: gitCommands, weight: 1) { draw in
      let login = draw.gitLogin()
      return draw.git("erase", login, [], .changeLogin(login, tokens: []))
    },
  ]

  private static let docker: [Kind] = [
    Kind("docker store", runs: dockerCommands, weight: 3) { draw in
      let input = #"{"ServerURL":"registry.test","Username":"me","Secret":"\#(draw.token)"}"#
      let intent = Call.Intent.changeLogin(registry, tokens: [draw.token])
      return draw.helper("docker-credential-keygate store", input, intent, about: "registry.test")
    },
    Kind("docker get", runs: dockerCommands) { draw in
      let store = draw.store(among: Store.homes) {
        $0.vault(of: $1)?.values[registry.secretName] != nil
      }
      return store.flatMap {
        draw.helper(
          "docker-credential-keygate get", "registry.test", .readLogin(registry),
          about: "registry.test", in: $0)
      }
    },
    Kind("docker erase", runs: dockerCommands, weight: 1) { draw in
      let intent = Call.Intent.changeLogin(registry, tokens: [])
      return draw.helper(
        "docker-credential-keygate erase", "registry.test", intent, about: "registry.test")
    },
  ]

  private static let aws: [Kind] = [
    Kind("credential aws") { draw in
      guard let store = draw.storeWithVault(among: Store.homes) else { return nil }
      let names = ["aws/AWS_ACCESS_KEY_ID", "aws/AWS_SECRET_ACCESS_KEY"]
      guard names.allSatisfy({ draw.model.vault(of: store)?.values[$0] != nil }) else { return nil }
      return draw.request(store, "credential aws", "aws", for: .secrets) { $0.isHelper = true }
    },
    Kind("aws keys", runs: ["secret import"], weight: 1) { draw in
      guard let store = draw.storeWithVault(among: Store.homes) else { return nil }
      let token = draw.token
      return draw.request(store, "secret import", "- --prefix aws/", for: .vaultChange) {
        $0.input = #"AWS_ACCESS_KEY_ID=id\nAWS_SECRET_ACCESS_KEY=\#(token)"#
        $0.intent = .change("aws/AWS_SECRET_ACCESS_KEY", tokens: [token])
      }
    },
  ]

  private static let age: [Kind] = [
    Kind("age encrypt", runs: ["age recipient", "age identity"], canGoWrong: false) { draw in
      guard let store = draw.storeWithKey(among: Store.homes) else { return nil }
      let keys = draw.usualKey(for: store)
      let token = draw.token
      let script =
        "keygate age recipient >recipients && keygate age identity >identity"
        + " && echo \(token) | age -R recipients -o file.age"
      return draw.step(Call(store, in: store, "sh -c \(script.shellQuoted)"), keys: keys) {
        $0.intent = .encrypt(token)
      }
    },
    Kind("age backup", weight: 1) { draw in
      guard let store = draw.storeWithVault(among: Store.homes) else { return nil }
      return draw.request(store, "age backup", for: .vaultChange) { $0.subjects = ["age files"] }
    },
    Kind("age recover", weight: 2, canGoWrong: false, repeatLimit: 1) { draw in
      let store = draw.store(among: Store.homes) { $0.vault(of: $1)?.text.has(" :age:") == true }
      guard let store, let file = draw.model.vault(of: store)?.recoveryFile else { return nil }
      return draw.step(Call(store, keygate: "age recover - <\(file)"))
    },
    Kind("age decrypt", runs: ["age plugin", "age-plugin-keygate"], weight: 3) { draw in
      guard let store = draw.store(among: Store.homes, where: { $0.ageFiles[$1] != nil }) else {
        return nil
      }
      let keys = draw.usualKey(for: store)
      return draw.step(Call(store, in: store, "age -d -i identity file.age"), keys: keys) {
        $0.prize = .approval
        $0.isHelper = true
        $0.isSignalledAlone = true
      }
    },
  ]
}

extension Model {
  /// The password that a store serves for a login.
  fileprivate func password(of login: Login, in store: Store) -> Token? {
    values.entries.last {
      $0.names.contains(login.name) && $0.token.hasPrefix("value-")
        && vault(of: store)?.isCurrent($0.token) == true
    }?.token
  }
}

extension Draw {
  fileprivate mutating func gitLogin() -> Login {
    Login(secretName: "git/https/git.test", account: dice.pick(["work", "private"]))
  }

  fileprivate mutating func git(
    _ operation: String, _ login: Login, _ fields: [String], _ intent: Call.Intent,
    in store: Store? = nil
  ) -> Step? {
    let lines = ["protocol=https", "host=git.test", "username=\(login.account)"] + fields
    let input = lines.map { $0 + #"\n"# }.joined()
    return helper(
      "git-credential-keygate \(operation)", input, intent, about: "git.test", in: store)
  }

  /// It names no prize, since a helper may answer "no such login" or "stored already" with no touch.
  /// The checks on values that leave a vault, and on changes to one, still apply.
  fileprivate mutating func helper(
    _ command: String, _ input: String, _ intent: Call.Intent, about subject: String,
    in store: Store? = nil
  ) -> Step? {
    guard let store = store ?? storeWithVault(among: Store.homes) else { return nil }
    let keys = usualKey(for: store)
    return step(Call(store, in: store, command), keys: keys) {
      $0.input = input
      $0.intent = intent
      $0.subjects = [subject]
      $0.isHelper = true
    }
  }
}
