import CLinux
import FoundationEssentials
import KeyGateOS
import KeyGateProof

/// `UID.password.json`: an account's login password, encrypted once for each of its system keys.
package struct SealedPassword: StoredDocument, Equatable {
  /// What one key opens, after it has verified the person.
  package struct Copy: Codable, Equatable, Sendable {
    package let keyID: String
    /// The public half of the key's secret, so that a new password can be sealed without the key.
    package let recipient: String
    /// An age file.
    package let ciphertext: Data
    /// The account's `passwordStamp` when this was its password.
    package let stamp: String?

    package init(keyID: String, recipient: String, ciphertext: Data, stamp: String?) {
      self.keyID = keyID
      self.recipient = recipient
      self.ciphertext = ciphertext
      self.stamp = stamp
    }

    /// False where that cannot be told.
    package func isStale(for account: Account) -> Bool {
      guard let stamp, let current = account.passwordStamp else { return false }
      return stamp != current
    }
  }

  package static let currentVersion = 1
  package static let remedy = "Run `sudo keygate pam keyring`, which seals the password again."
  /// In bytes. With its final NUL, that is PAM's limit on a reply.
  package static let passwordLimit = Frame.maximumPayload - 1

  package var version = currentVersion
  package var copies: [Copy] = []

  package init() {}

  package var isSound: Bool { Set(copies.map(\.keyID)).count == copies.count }

  package static func file(at locations: Locations) -> DocumentFile<SealedPassword> {
    DocumentFile(locations.file("password.json", in: locations.data))
  }

  package func copy(for key: KeyRecord) -> Copy? { copies.first { $0.keyID == key.id } }
}

extension Account {
  /// A digest of the password's salted hash. It changes with the password, and without the salt no
  /// guess can be tried against it. Nil if this process cannot read the hash, as for LDAP.
  package var passwordStamp: String? {
    var entry = spwd()
    var found: UnsafeMutablePointer<spwd>?
    var storage = [CChar](repeating: 0, count: 4096)
    return storage.withUnsafeMutableBufferPointer { buffer in
      guard getspnam_r(name, &entry, buffer.baseAddress!, buffer.count, &found) == 0, found != nil
      else { return nil }
      // Locking an account puts this mark before its hash.
      return try? sha256(Data(String(cString: entry.sp_pwdp).drop { $0 == "!" }.utf8))
    }
  }
}
