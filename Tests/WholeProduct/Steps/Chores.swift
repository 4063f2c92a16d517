// What people do when something is missing or broken. These come up often, whatever a life favours, or
// else most steps would only meet a machine that is not set up.
extension Kind {
  static let chores: [Kind] = [
    chore("first key", runs: "enroll") { draw in
      let store = draw.storeInNeed { model, store in
        // The second machine gets its keys by a sync.
        model.files(of: store).credentials.isEmpty
          && (store != .desktop || model.vault(of: store) != nil)
      }
      return store.flatMap { draw.enroll(in: $0) }
    },
    chore("first vault", runs: "secret init") { draw in
      let store = draw.storeInNeed { model, store in
        let canSync = store == .desktop || (store == .laptop && model.folder != nil)
        return model.canHaveVault(store) && model.files(of: store).sealedVault == nil && !canSync
      }
      return store.map { draw.makeVault(in: $0) }
    },
    chore("first sync", runs: "sync") { draw in
      let store = draw.storeInNeed(among: Store.synced) { model, store in
        guard model.folder != nil else { return model.canOpenVault(store) }
        return model.files(of: store).sealedVault == nil && !model.keysOfFolder.isEmpty
      }
      return store.map { draw.sync($0) }
    },
    chore("first service", runs: "pam enable") { draw in
      draw.model.secondFactor.isEmpty ? draw.enablePAM() : nil
    },
    chore("start over", runs: "reset") { draw in
      draw.storeInNeed { !$0[$1].credentials.isEmpty && !$0.hasKey($1) }.map(draw.reset)
    },
    chore("regain vault", runs: "secret recover") { draw in
      let store = draw.storeInNeed {
        $0.canHaveVault($1) && $0.vault(of: $1) != nil && !$0.canOpenVault($1)
      }
      return store.flatMap { draw.recover($0) }
    },
    Kind("end lockout", runs: [], canGoWrong: false, repeatLimit: 1) { draw in
      guard
        let store = draw.storeInNeed({
          $0.files(of: $1).isLockedOut || $0.files(of: $1).isBackgroundPaused
        })
      else { return nil }
      // Waiting would take five minutes. A user may delete their own count instead.
      let deletion = "rm \(store.path(of: .state, uid: 0))"
      return draw.step(
        Call(store, in: nil, store.isSystem ? "keygate pam reset \(store.user)" : deletion))
    },
  ]

  private static func chore(
    _ name: String, runs command: String, draw: @escaping @Sendable (inout Draw) -> Step?
  ) -> Kind {
    Kind(name, runs: [command], weight: 1, repeatLimit: 1, draw: draw)
  }
}
