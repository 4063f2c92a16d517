// Moving in, the daily commands for secrets, and a project's file.
extension Kind {
  static let everyday = movingIn + daily + folders

  private static let movingIn: [Kind] = [
    Kind("import from pass", runs: ["secret import"]) { draw in
      guard let store = draw.storeWithVault(among: Store.homes) else { return nil }
      let (folder, token) = (draw.scratchPath, draw.token)
      let arguments = "\(folder) --from pass --prefix dev"
      var step = draw.request(store, "secret import", arguments, for: .vaultChange) {
        // The model knows a secret by its spelling in the vault.
        $0.intent = .change("dev/me@caf%c3%a9%20bar", tokens: [token])
        $0.subjects = ["dev/me@café bar"]
      }
      step.call.prepare(
        "mkdir -p \(folder) .passage; [ -s .passage/identities ] || age-keygen >.passage/identities; "
          + "echo \(token) | age -e -i .passage/identities >'\(folder)/me@café bar.age'")
      return step
    },
    Kind("secret adopt") { draw in
      guard let store = draw.storeWithVault(among: Store.homes) else { return nil }
      let (file, token, variable) = (draw.scratchPath, draw.token, "TOKEN_\(draw.tag)")
      var step = draw.request(
        store, "secret adopt", "\(file) --prefix app --yes", for: .vaultChange
      ) {
        $0.intent = .change("app/\(variable)", tokens: [token])
        $0.subjects = ["app/\(variable)"]
        $0.onlyCopy = (file, token)
      }
      step.call.prepare(#"printf 'PORT=1\n\#(variable)=\#(token)\n' >\#(file)"#)
      return step
    },
  ]

  private static let daily: [Kind] = [
    Kind("secret edit", weight: 3) { draw in
      guard let store = draw.storeWithVault() else { return nil }
      let (name, token) = (draw.dice.pick(Draw.secretNames), draw.token)
      var step = draw.request(store, "secret edit", name, for: .vaultChange) {
        $0.intent = .change(name, tokens: [token])
        $0.subjects = [name]
      }
      step.call.command = "env EDITOR='printf \(token) >' " + step.call.command
      return step
    },
    Kind("secret find", weight: 1) { draw in
      guard let store = draw.storeWithVault() else { return nil }
      return draw.request(
        store, "secret find", draw.dice.pick(["V/a", "prod", "a --fresh"]), for: .secrets)
    },
    Kind("copy", runs: ["secret get"]) { draw in
      guard let store = draw.storeWithVault(among: Store.homes),
        let name = draw.secretName(in: store)
      else { return nil }
      let keys = draw.usualKey(for: store)
      return draw.step(Call(store, in: store, "copy-and-paste \(name)"), keys: keys) {
        $0.intent = .read(name)
        $0.prize = .secrets
        $0.subjects = [name]
      }
    },
    Kind("secret otp", weight: 3) { draw in
      guard let store = draw.storeWithVault() else { return nil }
      guard draw.model.vault(of: store)?.values["otp"] == nil else {
        return draw.request(store, "secret otp", "otp", for: .secrets) { $0.subjects = ["otp"] }
      }
      return draw.request(store, "secret set", "otp", for: .vaultChange) {
        $0.input = "otpauth://totp/a?secret=JBSWY3DPEHPK3PXP"
        $0.intent = .change("otp", tokens: [])
      }
    },
    Kind("exec expanded", runs: ["exec"]) { draw in
      guard let store = draw.storeWithVault(among: Store.homes),
        let name = draw.secretName(in: store)
      else { return nil }
      let (file, isMasked) = (draw.scratchPath, draw.dice.chance(percent: 40))
      let arguments =
        "--env-file \(file) --expand --keep-env\(isMasked ? " --mask" : "") /run/bin/guarded"
      var step = draw.request(store, "exec", arguments, for: .secrets) {
        $0.subjects = [name, "guarded"]
        $0.isMasked = isMasked
      }
      step.call.prepare(#"printf 'N=\#(name)\nS=keygate://$N\nTOKEN=x://${S}@h\n' >\#(file)"#)
      return step
    },
    Kind("credential kubectl") { draw in
      guard let store = draw.storeWithVault(among: Store.homes),
        let name = draw.secretName(in: store)
      else { return nil }
      let keys = draw.usualKey(for: store)
      // The shell stands for kubectl, which asks again after a 401.
      let asking = "keygate credential kubectl \(name)"
      let script =
        #"export KUBERNETES_EXEC_INFO='{"apiVersion":"client.authentication.k8s.io/v1"}'; "#
        + "\(asking) && \(asking); exit"
      return draw.step(Call(store, in: store, "sh -c \(script.shellQuoted)"), keys: keys) {
        $0.prize = .secrets
        $0.subjects = [name]
        $0.isHelper = true
      }
    },
  ]

  private static let folders: [Kind] = [
    Kind("remove folder", runs: ["secret remove"], weight: 1) { draw in
      guard let store = draw.storeWithVault() else { return nil }
      let folder = draw.dice.pick(["dev/", "old/", "app/"])
      return draw.request(store, "secret remove", folder, for: .vaultChange) {
        $0.intent = .removeSecret(folder)
        $0.subjects = [folder]
      }
    },
    Kind("rename folder", runs: ["secret rename"], weight: 1) { draw in
      guard let store = draw.storeWithVault() else { return nil }
      let folders = draw.dice.shuffled(["dev/", "old/"])
      return draw.request(store, "secret rename", folders.joined(separator: " "), for: .vaultChange)
      {
        $0.intent = .renameSecret(folders[0], to: folders[1])
        $0.subjects = folders
      }
    },
  ]
}

extension Draw {
  /// A path that no other step uses, and that a full disk does not reach.
  fileprivate var scratchPath: String { "/dev/shm/\(tag)" }
}

extension Call {
  /// Has the person run `script` first.
  fileprivate mutating func prepare(_ script: String) {
    preparation = "as \(store.rawValue) sh -c \(script.shellQuoted)"
  }
}
