/// A place where a key or a spare is missing, or where a removed key is left behind.
package struct KeyGap: Sendable {
  /// What is wrong. Raw values are stable, and are what `--json` prints.
  package enum Kind: String, Encodable, Sendable {
    case leftBehind = "left_behind"
    case noSpare = "no_spare"
    case notInVault = "not_in_vault"
    case notInSystem = "not_in_system"
    case notInSystemVault = "not_in_system_vault"
    case onlyInSystem = "only_in_system"
    case ageFilesNotBackedUp = "age_files_not_backed_up"
    case ageFilesNeedRecoveryKey = "age_files_need_recovery_key"
    case twoNames = "two_names"
    case systemUnknown = "system_unknown"
  }

  package let kind: Kind
  /// Nil where it is about no one key.
  package let key: PhysicalKey?

  /// `keygate doctor` names no key, since its output is meant for bug reports.
  package func message(naming: Bool) -> String {
    let name = naming ? key?.name.quoted ?? "" : "A key"
    return switch kind {
    case .leftBehind:
      "\(name) was removed from your own keys, but sudo, lockers and rules still take it."
    case .noSpare: "You have no spare key."
    case .notInVault: "\(name) does not open the vault."
    case .notInSystem: "\(name) is not enrolled for sudo, lockers and rules."
    case .notInSystemVault: "\(name) does not open the secrets of rules."
    case .onlyInSystem: "\(name) is enrolled only for sudo, lockers and rules."
    case .ageFilesNotBackedUp: "\(name) has age files that could be lost with it."
    case .ageFilesNeedRecoveryKey:
      "Some age files of a key that is gone open with none of your keys."
    case .twoNames:
      "\(name) has another name for sudo\(naming ? ": \(key?.misnamed?.name.quoted ?? "")" : "")."
    case .systemUnknown:
      "Your keys have not been compared with those that sudo, lockers and rules take."
    }
  }

  package var fix: String {
    switch kind {
    case .leftBehind: "Run `keygate lost`."
    case .noSpare: "Plug in another key, and run `keygate enroll --everywhere`."
    case .notInVault, .notInSystem, .notInSystemVault, .onlyInSystem:
      "Plug it in, and run `keygate enroll --everywhere`."
    case .ageFilesNotBackedUp:
      "Make a vault if you have none, plug in your keys, and run `keygate age backup`."
    case .ageFilesNeedRecoveryKey:
      "Plug in a key that has a PIN, and give the recovery key to `keygate secret recover --keep FILE`."
    case .twoNames: "Run `keygate rename NAME NAME` with its name, which sets it everywhere."
    case .systemUnknown: "Run `keygate list --everywhere`."
    }
  }

  package var messageWithFix: String { "\(message(naming: true)) \(fix)" }
}

extension KeyInventory {
  /// The most pressing first.
  package var gaps: [KeyGap] {
    let keys = keys
    var gaps = keys.filter(\.isLeftBehind).map { KeyGap(kind: .leftBehind, key: $0) }
    if system == nil, SystemKeys.isInUse { gaps.append(KeyGap(kind: .systemUnknown, key: nil)) }
    gaps += keys.flatMap { key in kindsOfGap(of: key).map { KeyGap(kind: $0, key: key) } }
    let own = keys.flatMap(\.own)
    if !own.isEmpty, !ageCopies.copies(openToNoneOf: own).isEmpty {
      gaps.append(KeyGap(kind: .ageFilesNeedRecoveryKey, key: nil))
    }
    if keys.count(where: { !$0.own.isEmpty }) == 1 { gaps.append(KeyGap(kind: .noSpare, key: nil)) }
    return gaps
  }

  /// Whether a new key belongs in the system store too.
  package var isSystemWanted: Bool {
    guard let system else { return false }
    return !system.keys.isEmpty || SystemKeys.isInUse
  }

  package func kindsOfGap(of key: PhysicalKey) -> [KeyGap.Kind] {
    guard !key.own.isEmpty else {
      return key.system.isEmpty || key.isLeftBehind ? [] : [.onlyInSystem]
    }
    var kinds: [KeyGap.Kind] = []
    if hasVault, key.canJoinVault, !key.opensVault { kinds.append(.notInVault) }
    if isSystemWanted, key.system.isEmpty { kinds.append(.notInSystem) }
    if system?.hasVault == true, key.system.contains(where: { $0.has(.secrets) }),
      !key.opensSystemVault
    {
      kinds.append(.notInSystemVault)
    }
    if areAgeFilesBackedUp(of: key) == false { kinds.append(.ageFilesNotBackedUp) }
    if key.misnamed != nil { kinds.append(.twoNames) }
    return kinds
  }
}
