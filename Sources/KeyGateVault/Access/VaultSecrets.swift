import KeyGateEngine
import KeyGateModel
import KeyGateOS

/// Values that an approval took from the vault.
package struct ReleasedSecrets {
  package let approval: Approval
  package let values: [String: SecretBytes]
  /// It differs once the vault has changed.
  package let stamp: [Int]
}

/// Reading and changing secrets. Each call takes one approval.
package struct VaultSecrets {
  /// Told of each change, with the names of the secrets in it.
  package typealias Observer = (VaultChange, [String]) -> Void

  private let engine: Engine
  private let file: VaultFile
  private let onChange: Observer

  package init(_ engine: Engine, onChange: @escaping Observer = { _, _ in }) {
    self.engine = engine
    self.onChange = onChange
    file = VaultFile(engine)
  }

  /// Waits for the turn of an action that reads secrets. `release` must follow.
  package func begin(_ action: Action, for caller: Caller) throws -> Session {
    try Session(action, for: caller, on: engine, openingKeysDuring: file.checkIsUsable)
  }

  /// Opens the vault, and returns the secrets that the session's action names.
  package func release(_ selection: SecretSelection, in session: Session) throws -> ReleasedSecrets
  {
    let proof = try session.approveOpeningVault()
    let vault = try session.openVault(after: proof)
    return ReleasedSecrets(
      approval: proof.approval, values: try selection.values(in: vault.contents), stamp: vault.stamp
    )
  }

  package func names(for caller: Caller) throws -> [String] {
    try file.checkIsUsable()
    return try Session(.listSecrets, for: caller, on: engine).openVault().contents.names
  }

  /// Stores every entry or none. Returns the names that had a value before.
  package func store(_ dotEnv: DotEnvFile, for caller: Caller) throws -> [String] {
    let action = Action.importSecrets(dotEnv.secrets.keys.sorted(), from: dotEnv.path)
    var replaced: [String] = []
    try change(action, for: caller) { contents in
      replaced = contents.names.filter { dotEnv.secrets[$0] != nil }
      for (name, value) in dotEnv.secrets { contents.set(name, to: value) }
    }
    return replaced
  }

  /// Returns whether the name had a value before. A failed command leaves its pipe empty, so an
  /// empty value replaces another only if it `mayEmpty`.
  package func store(_ value: SecretBytes, as name: String, mayEmpty: Bool, for caller: Caller)
    throws -> Bool
  {
    try VaultContents.check(name: name, value: value)
    var old: SecretBytes?
    try change(.storeSecret(name), for: caller) { contents in
      old = try? contents.value(of: name)
      guard mayEmpty || value.count > 0 || old?.count ?? 0 == 0 else {
        throw KeyGateError(
          .conflict, "The input was empty, so \(name.quoted) keeps its value.",
          hint:
            "Check the command that feeds it. To empty it, first run `keygate secret remove \(name)`."
        )
      }
      contents.set(name, to: value)
    }
    return old != nil
  }

  package func remove(_ name: String, for caller: Caller) throws {
    try VaultContents.check(name: name)
    try change(.removeSecret(name), for: caller) { try $0.remove(name) }
  }

  private func change(
    _ action: Action, for caller: Caller, _ edit: (inout VaultContents) throws -> Void
  ) throws {
    try file.checkIsUsable()
    let session = try Session(action, for: caller, on: engine)
    defer { withExtendedLifetime(session) {} }
    onChange(try file.update(session.openVault(), change: edit), action.changedNames)
  }
}
