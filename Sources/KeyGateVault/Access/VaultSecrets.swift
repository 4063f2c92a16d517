import KeyGateEngine
import KeyGateModel
import KeyGateOS

/// What an approval took from the vault, and from the key.
package struct ReleasedSecrets {
  package let approval: Approval
  package var values: [String: SecretBytes] = [:]
  /// The patterns of which `values` has every match.
  package var completePatterns: [SecretPattern] = []
  /// It differs once the vault has changed.
  package var stamp: [Int] = []
  package var ageIdentity: SecretBytes?
}

/// What storing values did to those that were there.
package struct StoredSecrets: Sendable {
  /// The names that had a value before.
  package var replaced: [String] = []
  /// The names whose history lost its oldest values.
  package var shortened: Set<String> = []
}

/// Reading and changing secrets. Each call takes one approval.
package struct VaultSecrets {
  private let engine: Engine
  private let file: VaultFile
  private let onChange: (VaultChange) -> Void

  package init(_ engine: Engine, onChange: @escaping (VaultChange) -> Void = { _ in }) {
    self.engine = engine
    self.onChange = onChange
    file = VaultFile(engine)
  }

  /// Waits for the turn of an action that reads secrets. `release` must follow.
  package func begin(_ action: Action, for caller: Caller) throws -> Session {
    let selection = SecretSelection(action)
    if selection.patterns.isEmpty, selection.includesAgeFiles {
      return try Session.begin(action, for: caller, on: engine)
    }
    return try Session(action, for: caller, on: engine, openingKeysDuring: file.checkIsUsable)
  }

  /// Returns what the session's action names. One touch gives the vault and the age identity.
  package func release(_ selection: SecretSelection, in session: Session, forLease: Bool = false)
    throws -> ReleasedSecrets
  {
    if selection.patterns.isEmpty, selection.includesAgeFiles {
      let proof = try session.approve(secret: AgeKeyUse.open(0))
      return ReleasedSecrets(
        approval: proof.approval, ageIdentity: try session.ageIdentity(0, after: proof))
    }
    let proof = try session.approveOpeningVault(withAgeIdentity: selection.includesAgeFiles)
    let vault = try session.openVault(after: proof)
    let values = try selection.values(in: vault.contents)
    return ReleasedSecrets(
      approval: proof.approval,
      values: forLease ? try vault.contents.joiningLogins(in: values) : values,
      completePatterns: selection.completePatterns(in: vault.contents), stamp: vault.stamp,
      ageIdentity: selection.includesAgeFiles ? try session.ageIdentity(0, after: proof) : nil)
  }

  package func names(for caller: Caller) throws -> [String] {
    try read(.listSecrets, for: caller).names
  }

  package func history(of name: String, for caller: Caller) throws -> [SecretVersion] {
    try VaultContents.check(name: name)
    return try read(.showHistory(name), for: caller).versions(of: name)
  }

  /// Stores every entry or none.
  package func store(_ dotEnv: DotEnvFile, for caller: Caller) throws -> StoredSecrets {
    let action = Action.importSecrets(dotEnv.secrets.keys.sorted(), from: dotEnv.path)
    return try store(dotEnv.secrets, action, for: caller) { _ in }
  }

  /// A failed command leaves its pipe empty, so an empty value replaces another only if it `mayEmpty`.
  package func store(_ value: SecretBytes, as name: String, mayEmpty: Bool, for caller: Caller)
    throws -> StoredSecrets
  {
    try VaultContents.check(name: name, value: value)
    return try store([name: value], .storeSecret(name), for: caller) { contents in
      let oldSize = contents.histories[name]?.current?.range.count ?? 0
      guard mayEmpty || value.count > 0 || oldSize == 0 else {
        throw KeyGateError(
          .conflict, "The input was empty, so \(name.quoted) keeps its value.",
          hint:
            "Check the command that feeds it. To empty it, first run `keygate secret remove \(name)`."
        )
      }
    }
  }

  private func store(
    _ values: [String: SecretBytes], _ action: Action, for caller: Caller,
    check: (VaultContents) throws -> Void
  ) throws -> StoredSecrets {
    var stored = StoredSecrets()
    let change = try change(action, for: caller) { contents, time in
      try check(contents)
      stored.replaced = action.changedNames.filter(contents.has)
      for (name, value) in values {
        let isShortened = contents.set(name, to: value, at: time)
        if isShortened { stored.shortened.insert(name) }
      }
    }
    stored.shortened.formUnion(change.shortened)
    return stored
  }

  package func remove(_ name: String, for caller: Caller) throws {
    try VaultContents.check(name: name)
    try change(.removeSecret(name), for: caller) { try $0.remove(name, at: $1) }
  }

  package func rename(_ old: String, to new: String, for caller: Caller) throws {
    for name in [old, new] { try VaultContents.check(name: name) }
    guard old != new else {
      throw KeyGateError(.usage, "The new name is the same as the old one.", hint: "Give another.")
    }
    try change(.renameSecret(old, to: new), for: caller) { try $0.rename(old, to: new, at: $1) }
  }

  package func undo(_ name: String, to number: Int, for caller: Caller) throws {
    try VaultContents.check(name: name)
    guard (1..<SecretHistory.stampLimit).contains(number) else {
      throw KeyGateError(
        .usage,
        "A secret's history holds the values 1 to \(SecretHistory.limit - 1), or more after a sync.",
        hint: "`keygate secret history \(name)` lists them.")
    }
    try change(.undoSecret(name, number: number), for: caller) {
      try $0.undo(name, to: number, at: $1)
    }
  }

  /// `edit` is also given the time for its stamps.
  @discardableResult
  func change(
    _ action: Action, for caller: Caller, _ edit: (inout VaultContents, Int64) throws -> Void
  ) throws -> VaultChange {
    try file.checkIsUsable()
    let session = try Session(action, for: caller, on: engine)
    defer { withExtendedLifetime(session) {} }
    let change = try file.update(session.openVault()) { try edit(&$0, engine.stampTime) }
    onChange(change)
    return change
  }

  private func read(_ action: Action, for caller: Caller) throws -> VaultContents {
    try file.checkIsUsable()
    return try Session(action, for: caller, on: engine).openVault().contents
  }
}
