import FoundationEssentials
import Glibc

/// One entry of `keys.json`.
struct Credential: Decodable, Equatable {
  struct Access: Decodable, Equatable { let verified: Bool }

  let id: String
  let name: String
  let policy: Policy
  let abilities: [String]
  let vault: Access?
}

/// A vault as its owner sees it with `age` and the recovery key, with no help from KeyGate.
struct OpenedVault {
  let recoveryFile: String
  /// All but the bytes of sealed age identities, which are not text.
  private(set) var text = ""
  private(set) var policy = Policy.touch
  /// The current value of each secret.
  private(set) var values: [String: String] = [:]
  /// The ids of the keys that open it, with and without a PIN.
  private(set) var readers: Set<String> = []
  private(set) var readersWithoutPIN: Set<String> = []

  init?(at path: String, recoveryFile: String) throws {
    let opened = "/run/opened-vault"
    let outcome = try Child.run(
      "age --decrypt --identity \(recoveryFile) --output \(opened) \(path)")
    guard outcome.status == 0, let plaintext = contents(ofFile: opened) else { return nil }
    unlink(opened)
    self.recoveryFile = recoveryFile
    var rest = Array(plaintext)[...]
    while let end = rest.firstIndex(of: 0x0a) {
      let line = String(decoding: rest[..<end], as: UTF8.self)
      let words = line.words
      text += line + "\n"
      rest = rest[(end + 1)...]
      switch words.first {
      case "policy": policy = Policy(rawValue: words[1]) ?? .touch
      case "reader" where words[2] != "dropped":
        readers.insert(words[1])
        if words[2] == "touch" { readersWithoutPIN.insert(words[1]) }
      case "secret", "earlier", "key":
        let bytes = rest.prefix(Int(words[2]) ?? 0)
        rest = rest.dropFirst(bytes.count + 1)
        guard !words[1].hasPrefix(":age:") else { continue }
        let value = String(decoding: bytes, as: UTF8.self)
        text += value + "\n"
        if words[0] == "secret" { values[words[1]] = value }
      default: break
      }
    }
  }

  /// The latest copy in the sync folder.
  init?(inSyncFolderWith recoveryFile: String) throws {
    let copies = names(inFolder: "/var/sync").filter { $0.hasPrefix("keygate-vault-") }
    guard let latest = copies.last else { return nil }
    try self.init(at: "/var/sync/\(latest)", recoveryFile: recoveryFile)
  }

  func isCurrent(_ token: Token) -> Bool { values.values.contains { $0.has(token) } }
}

/// What the files of one store hold, read as docs/reference/formats.md describes them.
struct StoredFiles {
  private struct Keyring: Decodable {
    let keys: [Credential]
    let owner: String?
  }

  private struct State: Decodable {
    struct Attempts: Decodable {
      struct Lockout: Decodable {}

      let failures: Int?
      let lockout: Lockout?
    }

    let attempts: Attempts?
    let background: Attempts?
  }

  private struct Accounts: Decodable { let removedKeys: Set<String>? }

  private struct SealedPassword: Decodable {
    struct Copy: Decodable { let keyID: String }

    let copies: [Copy]
  }

  static var greeterUsesKey: Bool {
    String(decoding: contents(ofFile: "/etc/pam.d/greetd") ?? Data(), as: UTF8.self).has(
      "pam_keygate")
  }

  static var removedFromSystem: Set<String> {
    let list = contents(ofFile: "/etc/keygate/pam-accounts") ?? Data()
    return (try? JSONDecoder().decode(Accounts.self, from: list))?.removedKeys ?? []
  }

  private(set) var credentials: [Credential] = []
  /// The ids of the keys that have a copy of the login password.
  private(set) var passwordHolders: Set<String> = []
  private(set) var failures = 0
  private(set) var isLockedOut = false
  /// There is a lockout of callers with no terminal.
  private(set) var isBackgroundPaused = false
  private(set) var sealedVault: Data?
  /// Nil if there is no vault, or no recovery key that was printed opens it.
  private(set) var vault: OpenedVault?
  private var keyringFile: Data?
  private var stateFile: Data?

  /// Reads again what has changed.
  mutating func refresh(_ store: Store, uid: Int) throws {
    let keyring = contents(ofFile: store.path(of: .keys, uid: uid))
    if keyring != keyringFile {
      keyringFile = keyring
      let decoded = try keyring.map { try JSONDecoder().decode(Keyring.self, from: $0) }
      let isOwn = [nil, store.user.rawValue].contains(decoded?.owner)
      credentials = isOwn ? decoded?.keys ?? [] : []
    }
    let password = contents(ofFile: "\(store.folder)/\(uid).password.json")
    let copies = try password.map { try JSONDecoder().decode(SealedPassword.self, from: $0).copies }
    passwordHolders = Set((copies ?? []).map(\.keyID))
    let state = contents(ofFile: store.path(of: .state, uid: uid))
    if state != stateFile {
      stateFile = state
      let decoded = try state.map { try JSONDecoder().decode(State.self, from: $0) }
      failures = decoded?.attempts?.failures ?? 0
      isLockedOut = decoded?.attempts?.lockout != nil
      isBackgroundPaused = decoded?.background?.lockout != nil
    }
    let path = store.path(of: .vault, uid: uid)
    let sealed = contents(ofFile: path)
    if sealed != sealedVault {
      sealedVault = sealed
      vault = sealed == nil ? nil : try open(path, of: store)
    }
  }

  private func open(_ path: String, of store: Store) throws -> OpenedVault? {
    let printed = names(inFolder: "/run/safe").map { "/run/safe/\($0)" }.filter {
      $0.hasPrefix(store.recoveryPrefix) && contents(ofFile: $0)?.isEmpty == false
    }
    for file in (vault.map { [$0.recoveryFile] } ?? []) + printed {
      if let opened = try OpenedVault(at: path, recoveryFile: file) { return opened }
    }
    return nil
  }
}
