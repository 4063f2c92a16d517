import KeyGateModel
import KeyGateOS
import KeyGateVault

extension KeyGateContext {
  /// The secrets that only an enrolled key can open.
  public var vault: Vault { Vault(context: self) }
}

/// The counterpart of `keygate secret`. Every call asks the key, whatever grace window is open,
/// and needs the `age` program.
public struct Vault: Sendable {
  let context: KeyGateContext

  /// Makes the vault, and never replaces one.
  /// - Parameters:
  ///   - policy: Nil is `verify` where the key can verify, else `touch`.
  ///   - keepRecoveryKey: Given the recovery key, as an age identity file, before the vault
  ///     exists. No copy is stored. If it throws, no vault is made.
  public func create(
    policy: Policy? = nil, keepRecoveryKey: @escaping @Sendable (SecretBytes) throws -> Void
  ) async throws(KeyGateError) {
    _ = try await context.perform {
      try $0.gate.createVault(
        policy: policy, $0.request("Create the vault"), with: $0, cancellation: $0.cancellation,
        deliver: keepRecoveryKey)
    }
  }

  /// The names of all secrets, sorted.
  public func names() async throws(KeyGateError) -> [String] {
    try await context.perform {
      try $0.gate.openVault($0.request("List the secrets"), with: $0, cancellation: $0.cancellation)
        .contents.names
    }
  }

  /// One secret.
  public func get(_ name: String, localizedReason: String) async throws(KeyGateError) -> SecretBytes
  {
    try await get([name], localizedReason: localizedReason)[name]!
  }

  /// Any number of secrets for one touch. It throws if one is missing.
  public func get(
    _ names: [String], localizedReason: String
  ) async throws(KeyGateError) -> [String: SecretBytes] {
    try await context.perform {
      let contents = try $0.gate.openVault(
        $0.request(localizedReason, secrets: names), with: $0, cancellation: $0.cancellation
      ).contents
      return try names.reduce(into: [:]) { $0[$1] = try contents.value(of: $1) }
    }
  }

  /// Stores a value of up to 1 MiB, in place of any that has this name.
  public func set(_ name: String, to value: SecretBytes) async throws(KeyGateError) {
    _ = try await context.perform {
      try $0.gate.store(
        [name: value], $0.request("Store the secret \(name.quoted)"), with: $0,
        cancellation: $0.cancellation)
    }
  }

  /// Deletes a secret.
  public func remove(_ name: String) async throws(KeyGateError) {
    try await context.perform {
      try $0.gate.removeSecret(
        name, $0.request("Remove the secret \(name.quoted)"), with: $0,
        cancellation: $0.cancellation)
    }
  }

  /// Stores every entry of a `.env` file, or none. Returns their names.
  @discardableResult
  public func importDotEnv(atPath path: String) async throws(KeyGateError) -> [String] {
    try await context.perform {
      let text = try SecretBytes(contentsOf: path, timeout: context.timeout, $0.cancellation)
      let secrets = try DotEnv.parse(text, path: path).secrets
      try $0.gate.store(
        secrets, $0.request("Import \(path.quoted)"), with: $0, cancellation: $0.cancellation)
      return secrets.keys.sorted()
    }
  }

  /// Adds an enrolled key, after one that opens the vault has approved. Returns its name.
  @discardableResult
  public func addKey() async throws(KeyGateError) -> String {
    try await context.perform {
      try $0.gate.addKeyToVault(
        $0.request("Open the vault to add a key"), with: $0, cancellation: $0.cancellation)
    }
  }

  /// Replaces the recovery key. If `keepRecoveryKey` throws, the old one stays.
  public func renewRecoveryKey(keepRecoveryKey: @escaping @Sendable (SecretBytes) throws -> Void)
    async throws(KeyGateError)
  {
    try await context.perform {
      try $0.gate.renewRecoveryKey(
        $0.request("Replace the recovery key"), with: $0, cancellation: $0.cancellation
      ) { recoveryKey in
        try keepRecoveryKey(recoveryKey)
        return true
      }
    }
  }

  /// Opens the vault with the recovery key, adds the attached enrolled key, and drops the keys
  /// that are no longer enrolled. Returns the added key's name.
  @discardableResult
  public func recover(with recoveryKey: SecretBytes) async throws(KeyGateError) -> String {
    try await context.perform {
      try $0.gate.recoverVault(
        with: recoveryKey, $0.request("Add this key to the vault"), with: $0,
        cancellation: $0.cancellation
      ).keyName
    }
  }
}
