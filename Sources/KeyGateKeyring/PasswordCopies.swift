import FoundationEssentials
import KeyGateKeys
import KeyGateOS
import KeyGatePAMService
import KeyGateProof
import KeyGateVault

/// The file of an account's sealed login password, and the changes to it that need no key.
package struct PasswordCopies {
  private let engine: Engine
  private let document: DocumentFile<SealedPassword>

  package init(_ engine: Engine) {
    self.engine = engine
    document = SealedPassword.file(at: engine.locations)
  }

  /// Nil if no password is sealed, as in a user's own store.
  package func load() throws -> SealedPassword? {
    engine.locations.account == nil ? nil : try document.load()
  }

  /// The enrolled keys that have a copy, and those that lack one.
  package func keys() throws -> (with: [KeyRecord], without: [KeyRecord]) {
    let sealed = try load()
    let keys = try engine.keys.load().keys
    let hasCopy = { (key: KeyRecord) in sealed?.copy(for: key) != nil }
    return (keys.filter(hasCopy), keys.filter { !hasCopy($0) })
  }

  /// The keys that have a copy. Where the copies cannot be read, that may be any key.
  package func possibleHolders() throws -> [KeyRecord] {
    try (try? keys().with) ?? engine.keys.load().keys
  }

  /// Puts `password` in every copy, those of keys that are not attached included.
  /// A damaged file holds nothing that `password` does not replace.
  func renew(with password: LoginPassword) throws {
    do { _ = try load() } catch  where KeyGateError(error).code == .storeUnreadable { try forget() }
    try update { copies in
      copies = try copies.map { try copy(of: password, for: $0.keyID, to: $0.recipient) }
    }
  }

  func add(_ password: LoginPassword, for key: KeyRecord, to recipient: String) throws {
    let new = try copy(of: password, for: key.id, to: recipient)
    try update { copies in
      copies.removeAll { $0.keyID == key.id }
      copies.append(new)
    }
  }

  /// Takes the password from keys that are about to be removed. A file that cannot be read goes as a
  /// whole: it must neither stay open to a lost key, nor keep that key enrolled.
  package func remove(_ keys: [KeyRecord]) throws {
    do { guard try load() != nil else { return } } catch { return try forget() }
    try update { copies in copies.removeAll { keys.map(\.id).contains($0.keyID) } }
  }

  /// Whether there is a file, sound or not. One of this name in a user's own folder is not KeyGate's.
  package var exists: Bool {
    engine.locations.account != nil && FileManager.default.fileExists(atPath: document.file.path)
  }

  package func forget() throws {
    guard exists else { return }
    try document.file.folder.locked(within: engine.waitLimit, document.file.remove)
  }

  private func copy(of password: LoginPassword, for keyID: String, to recipient: String) throws
    -> SealedPassword.Copy
  {
    let ciphertext = try Age(engine.waitLimit).encrypt(password.text, to: recipient)
    return SealedPassword.Copy(
      keyID: keyID, recipient: recipient, ciphertext: ciphertext.withUnsafeBytes { Data($0) },
      stamp: password.stamp)
  }

  /// It also drops the copy of any key that is not enrolled, such as an old backup can bring back.
  /// The last copy takes the file with it.
  private func update(_ change: (inout [SealedPassword.Copy]) throws -> Void) throws {
    try document.file.folder.locked(within: engine.waitLimit) {
      var sealed = try load() ?? SealedPassword()
      try change(&sealed.copies)
      let enrolled = try engine.keys.load().keys.map(\.id)
      sealed.copies.removeAll { !enrolled.contains($0.keyID) }
      if !sealed.copies.isEmpty {
        try document.save(sealed)
      } else if exists {
        try document.file.remove()
      }
    }
  }
}
