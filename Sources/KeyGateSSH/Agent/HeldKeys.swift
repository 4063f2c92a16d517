import FoundationEssentials
import Glibc
import KeyGateOS
import KeyGateOpenSSH
import KeyGateProof

/// The keys that the SSH agent signs with: those in `~/.ssh`, and those that `ssh-add` gave it.
///
/// What it was given is in a file in memory, which the processes of all connections share and an
/// upgrade hands on. So a new field must be optional.
struct HeldKeys {
  private struct Contents: Codable, Equatable {
    var added: [AddedKey] = []
    /// The ids of the keys that were added for the ordinary agent to use.
    var passedOn: Set<String> = []
    var lock: Lock?
    /// The known hosts that have been logged in to, the latest last.
    var guesses: [String] = []
    var logins: [PersistentLogin] = []
  }

  /// What `ssh-add -x` leaves.
  private struct Lock: Codable, Equatable {
    let salt: Data
    let digest: Data
    var misses = 0

    init(passphrase: [UInt8], salt: Data) throws {
      self.salt = salt
      digest = try sha256Bytes(salt + passphrase)
    }
  }

  private static let keyLimit = 128
  private static let hostLimit = 128
  private static let sizeLimit = 64 << 20

  let memory: Descriptor
  let folder: AgentFolder

  var isLocked: Bool { get throws { try update { $0.lock != nil } } }

  /// Those that were added come first.
  var keys: [AddedKey] {
    get throws {
      let contents = try update { $0 }
      var keys = contents.added
      for file in SSHKeyFile.all() {
        // A key that needs no touch is for unattended use, which is not KeyGate's.
        guard var identity = file.identity, identity.flags.contains(.touchRequired),
          try !folder.isWithdrawn(identity.credential),
          try !contents.passedOn.contains(identity.credential.sshKeyID),
          !keys.contains(where: { $0.identity.publicKey == identity.publicKey })
        else { continue }
        identity.comment = file.name
        keys.append(AddedKey(identity))
      }
      return keys
    }
  }

  /// Whether the ordinary agent may be asked to list or use a key.
  func isLeftToOrdinaryAgent(_ key: [UInt8]) throws -> Bool {
    // OpenSSH takes other spellings of a security key's type too, and each has these letters.
    var reader = SSHReader(key)
    guard (try? reader.text())?.lowercased().contains("sk") != false else { return true }
    guard let credential = (try? SSHPublicKey(key))?.credential, credential.isForSSH else {
      return false
    }
    return try !folder.isWithdrawn(credential)
      || update { try $0.passedOn.contains(credential.sshKeyID) }
  }

  func add(_ key: AddedKey) throws {
    try update { contents in
      contents.added.removeAll { $0.identity.publicKey == key.identity.publicKey }
      guard contents.added.count < Self.keyLimit else {
        throw KeyGateError(
          .limitExceeded, "The SSH agent holds \(Self.keyLimit) keys already.",
          hint: "Remove some with `ssh-add -d`.")
      }
      try folder.withdraw(key.identity.credential)
      contents.passedOn.remove(try key.identity.credential.sshKeyID)
      contents.added.append(key)
    }
  }

  /// The ordinary agent has taken this key, so this one no longer uses it.
  func passOn(_ credential: Credential) throws {
    try update { contents in
      contents.added.removeAll { $0.identity.credential.sshKey == credential.sshKey }
      contents.passedOn.insert(try credential.sshKeyID)
    }
  }

  func remove(_ leaving: [AddedKey]) throws {
    try update { contents in
      for key in leaving { try folder.withdraw(key.identity.credential) }
      contents.added.removeAll { leaving.map(\.identity.publicKey).contains($0.identity.publicKey) }
    }
  }

  func lock(with passphrase: [UInt8]) throws {
    try update { $0.lock = try $0.lock ?? Lock(passphrase: passphrase, salt: randomBytes(32)) }
  }

  /// Each wrong passphrase takes longer to be refused, and no other is tried meanwhile.
  func unlock(with passphrase: [UInt8]) throws -> Bool {
    try update { contents in
      guard let lock = contents.lock else { return false }
      guard try Lock(passphrase: passphrase, salt: lock.salt).digest == lock.digest else {
        contents.lock?.misses += 1
        usleep(100_000 * UInt32(min(lock.misses + 1, 20)))
        return false
      }
      contents.lock = nil
      return true
    }
  }

  /// Names to try on a hashed `known_hosts`.
  var guesses: [String] { (try? update { $0.guesses }) ?? [] }

  func noteGuess(_ name: String) throws {
    try update { $0.guesses = ($0.guesses.filter { $0 != name } + [name]).suffix(Self.hostLimit) }
  }

  /// The login to the first server on that path.
  func persistentLogin(on path: [HostBinding]) -> PersistentLogin? {
    try? update { $0.logins.first { $0.sessionID == path.first?.sessionID } }
  }

  func note(_ login: PersistentLogin) throws {
    try update { $0.logins = ($0.logins + [login]).suffix(Self.hostLimit) }
  }

  /// Keys whose time is up are dropped first.
  private func update<Value>(_ change: (inout Contents) throws -> Value) throws -> Value {
    try folder.folder.locked(within: WaitLimit(timeout: .seconds(10))) {
      lseek(memory.raw, 0, SEEK_SET)
      let bytes = try memory.readAll(limit: Self.sizeLimit)
      let stored =
        bytes.isEmpty ? Contents() : try JSONDecoder().decode(Contents.self, from: Data(bytes))
      var contents = stored
      let now = Moment.now()
      contents.added.removeAll { $0.hasExpired(at: now) }
      let value = try change(&contents)
      guard contents != stored else { return value }
      let json = try contents.json()
      lseek(memory.raw, 0, SEEK_SET)
      try json.withUnsafeBytes { try writeAll($0, to: memory.raw) }
      try systemCall { ftruncate(memory.raw, json.count) }
      return value
    }
  }
}
