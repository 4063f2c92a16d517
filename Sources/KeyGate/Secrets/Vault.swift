import KeyGateModel
import KeyGateOS
import KeyGateVault

extension KeyGateContext {
  /// The secrets that only an enrolled key can open.
  public var vault: Vault { Vault(context: self) }
}

/// The counterpart of `keygate secret`. Whatever opens the vault asks the key, even in a grace
/// window, and needs the `age` program. Only a lease lets a secret be read with no touch.
public struct Vault: Sendable {
  let context: KeyGateContext

  /// Whether the vault has been made. No key is asked.
  public func exists() async throws(KeyGateError) -> Bool {
    try await context.perform { try VaultFile($0.engine).exists }
  }

  /// Throws what can be known to fail before a touch is spent, so that nobody types a value in vain.
  public func checkIsReady() async throws(KeyGateError) {
    try await context.perform { try VaultFile($0.engine).checkIsUsable() }
  }

  /// The names of all secrets, sorted.
  public func names() async throws(KeyGateError) -> [String] {
    try await context.perform { try $0.secrets.names(for: $0.caller()) }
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
    var context = context
    context.localizedReason = localizedReason
    return try await context.vault.release(names).secrets
  }

  /// Any number of secrets for one touch, with the approval. It throws if one is missing.
  public func release(_ names: [String]) async throws(KeyGateError) -> Authorization {
    try await context.perform { try $0.release(.readSecrets(names), allowsLease: true) }
  }

  /// Stores a value of up to 1 MiB, in place of any that has this name.
  public func set(_ name: String, to value: SecretBytes) async throws(KeyGateError) {
    _ = try await context.perform {
      try $0.secrets.store(value, as: name, mayEmpty: true, for: $0.caller())
    }
  }

  /// Stores a value that came from a pipe or a form. Unlike ``set(_:to:)``, it refuses to replace a
  /// value with an empty one.
  /// - Returns: Whether the name had a value before.
  @discardableResult
  public func store(_ value: SecretBytes, as name: String) async throws(KeyGateError) -> Bool {
    try await context.perform {
      try $0.secrets.store(value, as: name, mayEmpty: false, for: $0.caller())
    }
  }

  /// Deletes a secret.
  public func remove(_ name: String) async throws(KeyGateError) {
    try await context.perform { try $0.secrets.remove(name, for: $0.caller()) }
  }

  /// Stores every entry of a `.env` file, or none. Returns their names.
  @discardableResult
  public func importDotEnv(atPath path: String) async throws(KeyGateError) -> [String] {
    let file = try await readDotEnv(atPath: path)
    try await store(file)
    return file.secrets.keys.sorted()
  }

  /// Reads a `.env` file, which may be a pipe. Nothing is changed, and no key is asked.
  public func readDotEnv(atPath path: String) async throws(KeyGateError) -> DotEnvFile {
    try await context.perform { call in
      let text = try SecretBytes(contentsOf: path, timeout: context.timeout, call.cancellation)
      return try DotEnv.parse(text, path: path)
    }
  }

  /// Stores every entry of `file`, or none.
  /// - Returns: The names that had a value before.
  @discardableResult
  public func store(_ file: DotEnvFile) async throws(KeyGateError) -> [String] {
    try await context.perform { try $0.secrets.store(file, for: $0.caller()) }
  }
}
