import Glibc
import KeyGateOS
import KeyGatePAMService
import KeyGateProof
import KeyGateStore

/// `/var/lib/keygate` as a whole, and the list of accounts that must use a key. Only this type makes
/// either, and only where that excuses nobody. Its calls need root.
package struct SystemStore {
  private let accounts = PamAccounts()
  private let folder = PrivateFolder(path: Locations.systemFolder, isSystem: true)
  private let waitLimit = WaitLimit(timeout: Settings().timeout)

  package init() {}

  /// The accounts that have a file of keys, each under the name that the file gives. A damaged file
  /// goes by the present name of its uid.
  package var owners: [Account] {
    let names = namesInFolder(folder.path).filter { $0.hasSuffix(".keys.json") }
    let ids = names.compactMap { uid_t($0.prefix { $0 != "." }) }
    return ids.sorted().compactMap { id in
      let recorded = try? keys(of: Account(id: id, name: "")).recordedOwner()
      return recorded.map { Account(id: id, name: $0) } ?? Account(id: id)
    }
  }

  /// Makes the list and the folder where they are missing, and lists every account that has keys.
  /// Returns the names that are new on the list.
  package func upgrade() throws -> [String] {
    if try accounts.loadIfPresent() == nil { try checkNobodyIsForgotten() }
    _ = try PrivateFolder(path: folder.path).create()
    return try folder.locked(within: waitLimit) {
      let current = try accounts.loadIfPresent()
      let old = try current ?? accounts.loadCopy()
      var list = old ?? PamAccountList()
      for owner in owners where !isSuperseded(owner) {
        if let keyring = try? keys(of: owner).load() {
          list.record(keyring, of: owner)
        } else {
          // A file that cannot be read may hold keys.
          list.add(owner, keys: [], isRemoteOnly: false)
        }
      }
      if list != current || list != (try? accounts.loadCopy()) { try accounts.save(list) }
      let known = (old?.accounts ?? []).map(\.name)
      return list.accounts.map(\.name).filter { !known.contains($0) }
    }
  }

  /// Makes the list and the folder if either is missing.
  package func prepare() throws {
    guard try accounts.loadIfPresent() == nil || folder.open() == nil else { return }
    _ = try upgrade()
  }

  /// Throws if `account` has keys only under a uid that it no longer has.
  package func checkHasNotMoved(_ account: Account) throws {
    guard let former = formerSelves(of: account).first(where: hasKeys), !hasKeys(account) else {
      return
    }
    let name = account.name.shellQuoted
    throw KeyGateError(
      .conflict,
      "The keys of \(account.name.quoted) are filed under the uid \(former.id), and its uid is now \(account.id).",
      hint: "To keep them, rename the files \(former.id).* in \(folder.path) to \(account.id).*, "
        + "and run `keygate pam upgrade`. To forget them, run `keygate reset --system --user \(name)`."
    )
  }

  /// Sets aside the files that another account left under this uid, and those that this account left
  /// under another. Returns their new paths.
  package func setAsideLeftovers(of account: Account, suffix: String) throws -> [String] {
    try folder.locked(within: waitLimit) {
      let listed = try accounts.load().accounts.first { $0.id == account.id }
      let owner = (try? keys(of: account).recordedOwner()) ?? listed?.name ?? account.name
      let ids = formerSelves(of: account).map(\.id) + (owner == account.name ? [] : [account.id])
      return try ids.flatMap(dataFiles).map { file in
        try file.move(to: file.name + suffix)
        return file.path + suffix
      }
    }
  }

  /// Lets `account` pass without a key from now on.
  package func excuse(_ account: Account) throws {
    try folder.locked(within: waitLimit) { try accounts.update { $0.remove(account) } }
  }

  func keys(of account: Account) -> KeyStore { KeyStore(.system(account), waitLimit: waitLimit) }

  private func hasKeys(_ account: Account) -> Bool {
    (try? keys(of: account).load().allKeys.isEmpty) == false
  }

  /// Whether the account has moved to another uid, and has enrolled again there.
  private func isSuperseded(_ owner: Account) -> Bool {
    guard let present = Account(named: owner.name) else { return false }
    return present.id != owner.id && hasKeys(present)
  }

  private func formerSelves(of account: Account) -> [Account] {
    owners.filter { $0.name == account.name && $0.id != account.id }
  }

  /// The keys come last: after a crash, they still say whose the other files are.
  private func dataFiles(under id: uid_t) -> [PrivateFile] {
    let locations = Locations.system(Account(id: id, name: ""))
    let files =
      [
        locations.vault, locations.ledger, locations.withdrawals,
        SealedPassword.file(at: locations).file,
      ]
      + AuditLog.files(at: locations) + [locations.keys]
    return files.filter { access($0.path, F_OK) == 0 }
  }

  /// A new list is made from the store. Where a PAM line relies on it, the store must be known to be
  /// whole: it is one that never had a list, and that has not lost its keys.
  private func checkNobodyIsForgotten() throws {
    let lines = PamFolder().uses.map(\.line).filter(\.excusesTheUnenrolled)
    guard !lines.isEmpty else { return }
    if let copy = try accounts.loadCopy() {
      let names = copy.accounts.map(\.name.quoted).joined(separator: ", ")
      throw KeyGateError(
        .storeUnreadable,
        "\(accounts.path) is missing, so PAM refuses every account that has no key. "
          + "The store's copy of it lists \(names.isEmpty ? "nobody" : names).",
        hint:
          "If no other account must use a key, run `install -D -m 600 \(accounts.pathOfCopy) \(accounts.path)`. "
          + "Otherwise restore it from a backup.")
    }
    // `pam enable` writes its line only for an account with a key. A line that was written by hand
    // may have come before any.
    let hasOwnLine = lines.contains(where: \.isManaged)
    guard try folder.open() == nil || (owners.isEmpty && hasOwnLine) else { return }
    let startOver =
      hasOwnLine
      ? "run `keygate pam disable --all`, enrol each key, and enable each service"
      : "run `mkdir -m 700 \(folder.path)` first, which excuses every account until it enrols"
    throw KeyGateError(
      .storeUnreadable,
      "\(folder.path) has no keys, and nothing else says who must use one. "
        + "Until that is mended, PAM refuses everyone where it asks for a second factor.",
      hint: "Keep this root shell open. Restore that folder and run `keygate pam upgrade`. "
        + "To start over, \(startOver).")
  }
}
