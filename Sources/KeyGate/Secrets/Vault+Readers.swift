import KeyGateOS
import KeyGateProof
import KeyGateVault

// Who can open the vault: its keys and its recovery key.
extension Vault {
  /// Makes the vault, and never replaces one.
  /// - Parameters:
  ///   - policy: Nil is `verify` where the key can verify, else `touch`.
  ///   - keepRecoveryKey: Given the recovery key, as an age identity file, before the vault
  ///     exists. No copy is stored. If it throws, no vault is made.
  public func create(
    policy: Policy? = nil, keepRecoveryKey: @escaping @Sendable (SecretBytes) throws -> Void
  ) async throws(KeyGateError) {
    try await context.perform { call in
      try VaultReaders(call.engine)
        .createVault(policy: policy, for: call.caller(), deliver: keepRecoveryKey)
    }
  }

  /// Adds an enrolled key, after one that opens the vault has approved. Returns its name.
  @discardableResult
  public func addKey() async throws(KeyGateError) -> String {
    try await context.perform { try VaultReaders($0.engine).addKey(for: $0.caller()) }
  }

  /// Raises or lowers the vault's policy. Each attached key whose identity that changes takes a touch.
  /// - Parameter policy: What opening the vault is to ask for.
  /// - Parameter mayDrop: Asked about the keys that would lose the vault, since they are absent or cannot
  ///   meet the policy. Unless it returns true, nothing is changed.
  @discardableResult
  public func setPolicy(
    _ policy: Policy,
    mayDrop: @escaping @Sendable ([AbsentReader]) async throws -> Bool = { _ in false }
  ) async throws(KeyGateError) -> PolicyChange {
    try await context.perform { call in
      try VaultPolicyChanger(call.engine, to: policy).change(for: call.caller()) { readers in
        try call.awaitAnswer(by: nil) { try await mayDrop(readers) } == true
      }
    }
  }

  /// Replaces the recovery key. If `keepRecoveryKey` throws, the old one stays.
  public func renewRecoveryKey(keepRecoveryKey: @escaping @Sendable (SecretBytes) throws -> Void)
    async throws(KeyGateError)
  {
    try await replaceRecoveryKey { recoveryKey in
      try keepRecoveryKey(recoveryKey)
      return true
    }
  }

  /// Replaces the recovery key, where the new one may go out and yet not be known to have arrived.
  /// - Parameter deliver: Returns whether the new key is safe. If it throws, only the old one works.
  ///   If it returns false, both do, and this call throws to say so.
  public func replaceRecoveryKey(deliver: @escaping @Sendable (SecretBytes) throws -> Bool)
    async throws(KeyGateError)
  {
    try await replaceRecoveryKey(mayLoseAgeFiles: false, deliver: deliver)
  }

  package func replaceRecoveryKey(
    mayLoseAgeFiles: Bool, deliver: @escaping @Sendable (SecretBytes) throws -> Bool
  ) async throws(KeyGateError) {
    try await context.perform {
      try VaultRecovery($0.engine)
        .renewRecoveryKey(for: $0.caller(), mayLoseAgeFiles: mayLoseAgeFiles, deliver: deliver)
    }
  }

  /// Opens the vault with the recovery key, adds the attached enrolled key, and drops the keys
  /// that are no longer enrolled. Returns the added key's name.
  @discardableResult
  public func recover(with recoveryKey: SecretBytes) async throws(KeyGateError) -> String {
    try await recover(with: recoveryKey, shouldDrop: { _ in true }).keyName
  }

  /// Opens the vault with the recovery key, and adds the attached enrolled key.
  /// - Parameters:
  ///   - recoveryKey: The contents of the recovery file.
  ///   - shouldDrop: Asked, before any key is, about the vault's keys that are not enrolled here.
  ///     They are usually lost, but may be another machine's. Keys that were removed here go
  ///     whatever it returns.
  @discardableResult
  public func recover(
    with recoveryKey: SecretBytes,
    shouldDrop: @escaping @Sendable ([AbsentReader]) async throws -> Bool
  ) async throws(KeyGateError) -> Recovery {
    try await context.perform { call in
      try VaultRecovery(call.engine).recover(with: recoveryKey, for: call.caller()) { readers in
        try call.awaitAnswer(by: nil) { try await shouldDrop(readers) } == true
      }
    }
  }
}
