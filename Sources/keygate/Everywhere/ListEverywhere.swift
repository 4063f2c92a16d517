import KeyGateInventory
import KeyGatePrompts
import KeyGateProof

private struct EverywhereJSON: Encodable {
  struct Key: Encodable {
    let name: String
    let model: String
    let attached: Bool
    let commands: Bool
    let vault: Bool
    let ageBackedUp: Nullable<Bool>
    let sudo: Nullable<Bool>
    let rules: Nullable<Bool>
    let ruleSecrets: Nullable<Bool>
    let keyring: Nullable<Bool>
    let remote: Bool
    let servers: [String]
    let matchedByName: Bool
  }

  struct Gap: Encodable {
    let kind: KeyGap.Kind
    let key: Nullable<String>
    let message: String
    let fix: String
  }

  let keys: [Key]
  let gaps: [Gap]
  let error: ErrorJSON?

  init(_ inventory: KeyInventory, failure: KeyGateError?) {
    let known = { (fact: Bool) in Nullable(inventory.system == nil ? nil : fact) }
    keys = inventory.keys.map { key in
      Key(
        name: key.name, model: key.model, attached: key.isAttached, commands: !key.own.isEmpty,
        vault: key.opensVault, ageBackedUp: Nullable(inventory.areAgeFilesBackedUp(of: key)),
        sudo: known(!key.system.isEmpty), rules: known(!key.system.isEmpty),
        ruleSecrets: known(key.opensSystemVault), keyring: known(inventory.opensKeyring(key)),
        remote: !key.remote.isEmpty, servers: key.servers,
        matchedByName: key.isMatchedByName)
    }
    gaps = inventory.gaps.map {
      Gap(
        kind: $0.kind, key: Nullable($0.key?.name), message: $0.message(naming: true), fix: $0.fix)
    }
    error = failure.map(ErrorJSON.init)
  }
}

extension Run {
  /// Without sudo it shows the rest, and fails.
  func listEverywhere() async throws -> Ending {
    var failure: KeyGateError?
    let inventory = try await answering {
      guard !invocation.has(.system), !invocation.has(.remote) else {
        throw invocation.misuse("--everywhere takes in --system and --remote, so leave those out.")
      }
      let system = try SystemSide(self)
      var context = try context()
      do { context = try await system.informedContext() } catch { failure = KeyGateError(error) }
      return try await self.inventory(context)
    }
    if invocation.has(.json) {
      try Output.json(EverywhereJSON(inventory, failure: failure))
    } else if inventory.keys.isEmpty {
      Output.note(KeyGateError.nothingEnrolled.description)
    } else {
      try Output.result(inventory.lines.joined(separator: "\n"))
    }
    if let failure { throw failure }
    return .done
  }
}

extension KeyInventory {
  fileprivate func opensKeyring(_ key: PhysicalKey) -> Bool {
    !key.ids.isDisjoint(with: system?.passwordHolders ?? [])
  }

  fileprivate var lines: [String] {
    var lines = keys.flatMap(lines)
    if !otherServers.isEmpty {
      lines.append(
        "A key that is not attached, or not enrolled here, is on: \(PhysicalKey.serverList(of: otherServers))"
      )
    }
    return lines + (gaps.isEmpty ? [] : [""]) + gaps.map(\.messageWithFix)
  }

  private func lines(for key: PhysicalKey) -> [String] {
    let word = { (fact: Bool) in fact ? "yes" : "no" }
    var sudo = system == nil ? "unknown" : word(!key.system.isEmpty)
    var rules = sudo
    if key.isMatchedByName { sudo += ", going by its name. Plug it in to be sure." }
    if system?.hasVault == true, !key.system.isEmpty, !key.opensSystemVault {
      rules += ", but not their secrets"
    }
    if !key.remote.isEmpty, key.system.isEmpty {
      sudo = "through SSH"
      rules = sudo
    }
    let age = areAgeFilesBackedUp(of: key).map { $0 ? "yes, backed up" : "yes, not backed up" }
    let opensOthers = key.own.contains { !ageCopies.copies(openTo: $0).isEmpty }
    let isSealed = system?.passwordHolders?.isEmpty == false
    let keyring = isSealed ? ["  Keyring:   \(word(opensKeyring(key)))"] : []
    return [
      Tone.strong.paint(key.name, for: 1) + (key.isAttached ? " (attached)" : ""),
      "  Commands:  \(word(!key.own.isEmpty))",
      "  Vault:     \(word(key.opensVault))",
      "  Age files: \(age ?? (opensOthers ? "those of your other keys" : "none"))",
      "  sudo:      \(sudo)",
      "  Rules:     \(rules)",
      "  Servers:   \(key.isOnServers ? PhysicalKey.serverList(of: [key]) : "none known")",
    ] + keyring
  }
}
