import FoundationEssentials
import Glibc
import KeyGateKeyring
import KeyGateKeys
import KeyGateOS
import KeyGatePAMEditor
import KeyGateProcess
import KeyGateProof
import KeyGateRules
import KeyGateVault

/// What root's store holds for one user. None of it is secret.
package struct SystemKeys: Codable, Equatable, Sendable {
  package let keys: [KeyRecord]
  /// Those that answer through SSH.
  package let remoteKeys: [KeyRecord]
  package let hasVault: Bool
  /// The other accounts that have keys. One key can be enrolled for several.
  package let otherAccounts: [String]
  /// The ids of the keys that open the login password. An earlier release noted none.
  package var passwordHolders: [String]?

  /// Whether KeyGate was installed for the system. Any user can tell that.
  package static var hasStore: Bool { access(Locations.systemFolder, F_OK) == 0 }

  /// The PAM services that ask for these keys.
  package static var services: [String] {
    hasStore ? Set(PamFolder().uses.map(\.service)).sorted() : []
  }

  /// Whether anything asks for these keys.
  package static var isInUse: Bool { !services.isEmpty || (hasStore && RuleFolder.hasRules) }

  package static let none = SystemKeys(keys: [], remoteKeys: [], hasVault: false, otherAccounts: [])
}

extension SystemKeys {
  /// It needs root.
  package init(of account: Account) throws {
    let engine = Engine(.system(account), settings: Settings())
    let keyring = try engine.keys.load()
    let others = SystemStore().owners.filter { other in
      let keys = try? KeyStore(.system(other), waitLimit: engine.waitLimit).load().allKeys
      return other.id != account.id && keys?.isEmpty != true
    }
    self.init(
      keys: keyring.keys, remoteKeys: keyring.remoteKeys, hasVault: try VaultFile(engine).exists,
      otherAccounts: others.map(\.name),
      passwordHolders: try PasswordCopies(engine).possibleHolders().map(\.id))
  }
}

extension Account {
  /// For root: the keys in the usual place under the account's home. That file is the user's word, so
  /// it only ever suggests a name.
  package var ownKeys: [KeyRecord] {
    let flags = O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK | O_NOFOLLOW
    let isCaller = id == getuid() && variable("SUDO_USER") == nil
    let locations = try? isCaller ? Locations.user() : .user { $0 == "HOME" ? home ?? "/" : nil }
    guard let locations, let file = try? Descriptor(open(locations.keys.path, flags)),
      let status = try? file.status(), status.st_mode & S_IFMT == S_IFREG, status.st_uid == id,
      let bytes = try? file.readAll(limit: 4 << 20),
      let keyring = Keyring.decoded(from: Data(bytes)), keyring.isSound
    else { return [] }
    return keyring.keys
  }
}
