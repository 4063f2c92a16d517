import Glibc
import KeyGateKeys
import KeyGateOS
import KeyGatePAMEditor
import KeyGateProof

// The checks on the system store, and on the accounts that must use a key.
extension PamDoctor {
  /// Each account that has keys or must use one, with its keys and attempts. It needs root.
  package func users() -> [Finding] {
    let list = try? PamAccounts().loadIfPresent()
    let listed = list?.accounts.map { ($0.name, $0.id) } ?? []
    let enrolled = SystemStore().owners.map { ($0.name, Optional($0.id)) }
    var seen = Set<String>()
    return (enrolled + listed).flatMap { name, id -> [Finding] in
      // After `usermod`, the name and the uid can belong to two accounts.
      let accounts = [Account(named: name), id.flatMap { Account(id: $0) }].compactMap { $0 }
      if accounts.isEmpty, let id, list?.accounts.contains(where: { $0.id == id }) == true {
        return seen.insert(name).inserted ? [Self.departure(of: name, id: id)] : []
      }
      return accounts.filter { seen.insert($0.name).inserted }.flatMap {
        [finding(on: $0, in: list)] + keyring(of: $0)
      }
    }
  }

  /// It names no account, since `keygate doctor` is meant for bug reports.
  var store: Finding {
    Finding("pam store") {
      try checkExists(Locations.systemFolder) {
        FileError.missingSystemFolder(Locations.systemFolder)
      }
      let accounts = PamAccounts()
      if folder.hasSecondFactor { try checkExists(accounts.path) { accounts.missing } }
      guard geteuid() == 0 else { return "It is there. Only root can check what it holds." }
      let listed = try accounts.loadIfPresent()?.accounts ?? []
      let faults = users().count { $0.level == .fault }
      guard faults == 0 else {
        throw KeyGateError(
          .storeUnreadable, "Something is wrong with \(counted(faults, "account")).",
          hint: "See the lines on users in `sudo keygate pam status`.")
      }
      guard listed.isEmpty, folder.hasSecondFactor else {
        return "\(accounts.path) lists \(counted(listed.count, "account"))."
      }
      return "No account must use a key, so the password alone passes."
    }
  }

  private func checkExists(_ path: String, orThrow error: () -> any Error) throws {
    if access(path, F_OK) != 0, errno == ENOENT { throw error() }
  }

  private func finding(on account: Account, in list: PamAccountList?) -> Finding {
    let check = "user \(account.name.escaped)"
    let flags = "--system --user \(account.name.shellQuoted)"
    do {
      try SystemStore().checkHasNotMoved(account)
      let engine = Engine(.system(account), settings: try Settings(at: .system(account)))
      let keyring = try engine.keys.load()
      try checkLockers(for: account)
      let isListed = { list?.requiresKey(of: account, allowingRemote: $0) == true }
      if keyring.keys.isEmpty && isListed(false) || keyring.allKeys.isEmpty && isListed(true) {
        return Finding(
          check, folder.hasSecondFactor ? .fault : .note,
          "It has lost its keys, so PAM refuses it wherever a second factor is needed.",
          fix: "Restore \(Locations.systemFolder), or run `keygate enroll \(flags)`. "
            + "To allow the password alone, run `keygate reset \(flags)`.")
      }
      if !keyring.allKeys.isEmpty, !isListed(keyring.keys.isEmpty) {
        return Finding(
          check, .fault,
          "It has keys, but \(PamAccounts().path) does not list it. Losing them would excuse it.",
          fix: "Run `keygate pam upgrade`.")
      }
      return Finding(check, .ok, "\(keyring.countText). \(try engine.attempts.status().summary)")
    } catch { return Finding(check, .fault, error) }
  }

  private static func departure(of name: String, id: uid_t) -> Finding {
    Finding(
      "user \(name.escaped)", .note, "No account has this name, or its uid \(id), any more.",
      fix: "If both were changed, the account now passes without a key. Enrol it again.")
  }
}
