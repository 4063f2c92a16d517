import KeyGateInventory
import KeyGateProcess
import KeyGateProof

/// What `keygate lost` did, and what is left for the person to do.
struct LostReport {
  /// Nil unless the person's own store was dealt with.
  var own: LostKeyRemoval?
  private let inventory: KeyInventory
  private let ids: Set<String>
  private let shown: Set<String>

  /// `inventory` is from before the removal.
  init(_ inventory: KeyInventory, lost ids: Set<String>, shown: Set<String>) {
    self.inventory = inventory
    self.ids = ids
    self.shown = shown
  }

  static func list(_ names: [String]) -> String {
    let rest = names.count > 100 ? ", and \(names.count - 100) more" : ""
    return names.prefix(100).joined(separator: ", ").escaped + rest
  }

  /// For the question whether it is lost.
  static func describe(_ key: PhysicalKey) -> String {
    var facts = key.model.isEmpty || key.model == key.name ? [] : [key.model]
    facts.append("enrolled \(timestamp(Double(key.enrolled[0].enrolledAt)).prefix(10))")
    if let time = key.lastUsed { facts.append("last used \(timestamp(Double(time)))") }
    return
      "\(key.name.quoted) (\(facts.joined(separator: ", "))) opens \(key.places.joined(separator: ", "))."
  }

  private var lostKeys: [PhysicalKey] {
    inventory.provenKeys.filter { !ids.isDisjoint(with: $0.ids) }
  }

  private var lostOwnKeys: [KeyRecord] {
    lostKeys.flatMap { $0.own + $0.retired }.filter { ids.contains($0.id) }
  }

  /// Those that stay on the person's word alone.
  private var unshownKeys: [PhysicalKey] {
    inventory.provenKeys.filter {
      !$0.enrolled.isEmpty && ids.union(shown).isDisjoint(with: $0.ids)
    }
  }

  /// `isWhole` is false if a store could not be dealt with.
  func lines(isWhole: Bool) -> [String] {
    let dropped = own?.droppedReaders ?? []
    guard !ids.isEmpty || !dropped.isEmpty else {
      return isWhole ? ["No key is lost, so none was removed. What was remembered has ended."] : []
    }
    var lines: [String] = []
    if let own {
      let vault = own.exposedSecrets == nil ? "" : " and the vault"
      lines += lostOwnKeys.map {
        "Took \($0.name.quoted) out of commands\($0.vault == nil ? "" : vault)."
      }
      lines += dropped.map { "Took \($0.label) out of the vault." }
      lines.append("Ended every lease and window, and forgot every PIN.")
    }
    return lines + ["", "Still to do:"] + steps.map { "- " + $0 }
  }

  private var steps: [String] {
    var steps: [String] = []
    if own?.vaultObstacle != nil {
      steps.append(
        "The vault still opens with the lost key, and with no key of yours. Enrol one if you have none, "
          + "then run `keygate secret recover FILE` with the recovery key. Then change every secret in it."
      )
    }
    if let secrets = own?.exposedSecrets, !secrets.isEmpty {
      steps.append(
        "Change these secrets, since the lost key still opens older copies and backups of the vault: "
          + "\(Self.list(secrets)).")
    }
    steps += ageSteps + serverSteps
    steps.append(
      "On each of your other machines, run `keygate lost`. If you sync, run `keygate sync` here first."
    )
    steps.append(
      "Remove the key wherever else it is known: web sites, SSH keys, disk encryption, pam_u2f.")
    if !unshownKeys.isEmpty {
      let names = Set(unshownKeys.map(\.name.quoted)).sorted().joined(separator: ", ")
      steps.append("Names can mislead, so show \(names) to `keygate lost` when you can.")
    }
    let staying = inventory.provenKeys.filter { !$0.own.isEmpty && ids.isDisjoint(with: $0.ids) }
    if own != nil, staying.count < 2 {
      steps.append(
        "Enrol \(staying.isEmpty ? "a new key" : "a new spare") with `keygate enroll --everywhere`."
      )
    }
    return steps
  }

  private var ageSteps: [String] {
    var steps = lostOwnKeys.flatMap { key in
      (key.ageRecipients ?? []).map { own in
        let isGone = inventory.ageCopies.missing(of: key).contains(own)
        return
          "Take \(own.recipient.escaped) out of your age and sops recipients, and encrypt those files again. "
          + (isGone
            ? "The vault has no copy of that identity, so files for it alone no longer open."
            : "The vault's copy of that identity still opens them.")
      }
    }
    let others = inventory.ageCopies.items.filter { !ids.contains($0.copy.keyID) }
    if others.contains(where: { !ids.isDisjoint(with: $0.readers) }) {
      steps.append(
        "With an older copy of the vault, the lost key also opens your other keys' age files.")
    }
    return steps
  }

  /// A server's credential that no shown key holds may be on a lost one.
  private var serverSteps: [String] {
    let keys = inventory.provenKeys.filter { key in
      key.isOnServers && shown.isDisjoint(with: key.ids)
        && (key.enrolled.isEmpty || !ids.isDisjoint(with: key.ids))
    }
    guard !keys.isEmpty else { return [] }
    return [
      "Remove it from these servers, with `sudo keygate lost --system` on each: "
        + "\(PhysicalKey.serverList(of: keys))."
    ]
  }
}

extension PhysicalKey {
  /// What it opens on this machine, in plain words.
  var places: [String] {
    var places = own.isEmpty ? [] : ["commands"]
    if opensVault { places.append("the vault") }
    if !system.isEmpty { places.append("sudo, screen lockers and rules") }
    if !remote.isEmpty { places.append("sudo and rules through SSH") }
    return places
  }

  static func serverList(of keys: [PhysicalKey]) -> String {
    let names = Set(keys.flatMap(\.servers)).sorted()
    let unnamed =
      keys.contains(where: \.servers.isEmpty) ? ["one that the log no longer names"] : []
    return (names + unnamed).joined(separator: ", ")
  }
}
