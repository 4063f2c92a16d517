import KeyGateAgent
import KeyGateOS
import KeyGateProjects
import KeyGateProof
import KeyGateStore
import KeyGateVault

// Secrets in clear, as a text that an import reads back byte for byte.
extension Vault {
  /// What `keygate secret export` prints.
  package struct Export: Sendable {
    package let text: SecretBytes
    package let permit: Permit
    /// A secret that is not in `text`, because its name was taken for the folder that it also is.
    package var leftOut: String?
  }

  /// The secrets in clear, as a text that an import reads back byte for byte.
  /// - Parameter prefix: With `dev/`, only the secrets under it, and `dev/TOKEN` is written `TOKEN`.
  /// - Parameter format: The kind of text.
  public func export(prefix: String? = nil, as format: ExportFormat = .dotenv)
    async throws(KeyGateError) -> SecretBytes
  {
    try await context.perform { call in
      try call.export(folder: prefix.map(SecretPattern.folder) ?? "", as: format).text
    }
  }

  /// The same for chosen secrets, which keep their whole names. It throws if one is missing.
  /// - Parameter names: One that ends in a slash stands for every secret under it.
  /// - Parameter format: The kind of text.
  public func export(names: [String], as format: ExportFormat = .dotenv) async throws(KeyGateError)
    -> SecretBytes
  {
    try await context.perform { try $0.export(names: names, as: format).text }
  }

  /// For the operands of `keygate secret export`. A single one is a prefix, if any secret is under it.
  package func exportWithPermit(_ words: [String], as format: ExportFormat)
    async throws(KeyGateError) -> Export
  {
    try await context.perform { call in
      guard words.count <= 1 else { return try call.export(names: words, as: format) }
      guard let word = words.first else { return try call.export(folder: "", as: format) }
      let folder = try SecretPattern.folder(named: word)
      // A lease knows what it holds, and may not know that the other meaning has no secret.
      let leased = try call.servingLeases().filter { !$0.isEveryday }.flatMap(\.secrets)
      if word == folder || leased.contains(where: SecretPattern.descendants(of: folder).matches) {
        return try call.export(folder: folder, as: format)
      }
      return try leased.contains(word)
        ? call.export(names: words, as: format) : call.export(nameOrFolder: word, as: format)
    }
  }
}

extension ContextCall {
  fileprivate func export(folder: String, as format: ExportFormat) throws -> Vault.Export {
    let released = try release(.exportSecrets(under: folder), allowsLease: true)
    return Vault.Export(
      text: try text(of: released.secrets, under: folder, as: format), permit: released.permit)
  }

  fileprivate func export(names: [String], as format: ExportFormat) throws -> Vault.Export {
    let patterns = try names.map { name in
      let checked = try SecretPattern.checked(name: name)
      return name.hasSuffix("/") ? .descendants(of: name) : checked
    }
    guard !patterns.isEmpty else {
      throw KeyGateError(.usage, "No secret is named to export.", hint: "Give at least one name.")
    }
    let released = try release(.exportSecrets(patterns), allowsLease: true)
    return Vault.Export(
      text: try text(of: released.secrets, under: "", as: format), permit: released.permit)
  }

  /// Which is meant is not known until the vault is open, so the prompt names both.
  fileprivate func export(nameOrFolder name: String, as format: ExportFormat) throws -> Vault.Export
  {
    let folder = name + "/"
    var action = Action.exportSecrets([.name(name), .descendants(of: folder)])
    action.allowsMissingSecrets = true
    var known = try servingLeases().flatMap(\.secrets)
    let released = try release(action, allowsLease: true) { opened in
      known = opened.vault?.contents.names ?? []
      return try opened.values(for: SecretSelection(action))
    }
    guard !released.secrets.isEmpty else { throw KeyGateError.noSecret(.name(name), among: known) }
    let isFolder = released.secrets.keys.contains { $0 != name }
    return Vault.Export(
      text: try text(of: released.secrets, under: isFolder ? folder : "", as: format),
      permit: released.permit, leftOut: isFolder && released.secrets[name] != nil ? name : nil)
  }

  /// `folder` is taken off the names.
  private func text(
    of secrets: [String: SecretBytes], under folder: String, as format: ExportFormat
  )
    throws -> SecretBytes
  {
    let entries = secrets.filter { SecretPattern.descendants(of: folder).matches($0.key) }.map {
      (String($0.dropFirst(folder.count)), $1)
    }
    return try SecretExport.text(of: Dictionary(uniqueKeysWithValues: entries), as: format)
  }
}
