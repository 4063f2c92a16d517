// What happens to a machine between commands.
extension Kind {
  static let accidents: [Kind] = [
    accident("lose key", weight: 1) { draw in
      guard draw.model.lost.isEmpty, let key = draw.key(where: { _, _ in true }) else { return nil }
      var step = draw.asRoot(": key \(key.rawValue) is lost") { $0.intent = .loseKey(key) }
      step.keys.remove(key)
      return step
    },
    accident("find key", weight: 1) { draw in
      draw.model.lost.isEmpty ? nil : draw.asRoot(": the key is found") { $0.intent = .findKeys }
    },
    accident("delete", weight: 3) { draw in
      guard let store = draw.storeWithKey() else { return nil }
      let uid = draw.model.uid(of: store.user)
      let file = store.path(of: draw.dice.pick(Store.File.allCases), uid: uid)
      let path = draw.dice.chance(percent: 50) ? store.folder : file
      return draw.damage(store, "rm -rf \(path)")
    },
    accident("delete etc", weight: 1) { draw in
      draw.model.mustUseKey.isEmpty ? nil : draw.asRoot("rm -rf /etc/keygate")
    },
    accident("delete sync folder", weight: 1) { draw in
      guard draw.model.folder != nil, draw.dice.chance(percent: 30) else { return nil }
      return draw.asRoot("rm -f /var/sync/*") { $0.intent = .emptyFolder }
    },
    accident("back up", weight: 3) { draw in
      guard let store = draw.store(where: { !$0.backups.contains($1.folder) }) else { return nil }
      let command = "rm -rf \(store.backup) && cp -a \(store.folder) \(store.backup)"
      return draw.asRoot(command) { $0.intent = .backUp(folder: store.folder) }
    },
    accident("restore") { draw in
      guard let store = draw.store(where: { $0.backups.contains($1.folder) }),
        draw.model.backups.contains(store.folder)
      else { return nil }
      return draw.damage(store, "rm -rf \(store.folder) && cp -a \(store.backup) \(store.folder)")
    },
    accident("change uid", weight: 1) { draw in
      let user = draw.dice.pick(User.allCases)
      let free = [61001, 61002, 62009].filter { !draw.model.uids.values.contains($0) }
      return draw.step(Call(user.system, in: nil, "change-uid \(user) \(free[0])")) {
        $0.intent = .changeUID(free[0])
      }
    },
    accident("move clock") { draw in
      let file = "/run/clocks/\(draw.dice.pick(Store.homes).rawValue)"
      let offset = draw.dice.pick(["-1h", "+1h", "-400d", "+400d", nil, nil])
      return draw.asRoot(offset.map { "echo \($0) >\(file)" } ?? "rm -f \(file)")
    },
    accident("kill agents", weight: 1) { draw in draw.asRoot("kill-agents") },
    accident("restart services", weight: 1) { draw in draw.asRoot("restart-services") },
    accident("upgrade package") { draw in draw.asRoot("install-package") },
  ]

  private static func accident(
    _ name: String, weight: Int = 2, draw: @escaping @Sendable (inout Draw) -> Step?
  ) -> Kind {
    Kind(name, runs: [], weight: weight, canGoWrong: false, repeatLimit: 1, draw: draw)
  }
}

extension Store {
  fileprivate var backup: String { "/run/backups/\(isSystem ? "system" : rawValue)" }
}

extension Draw {
  fileprivate func damage(_ store: Store, _ command: String) -> Step {
    asRoot(command) { $0.intent = .damage(store.isSystem ? Store.system : [store]) }
  }
}
