import Glibc
import KeyGateOS
import KeyGateProof

/// One user's credentials in a pam_u2f file, read and not yet enrolled.
public struct U2FKeys: Sendable {
  public let path: String
  /// The user whose lines were taken.
  public let user: String
  /// What was repaired or skipped, in sentences that are safe to print.
  public let notes: [String]
  let entries: [U2FFile.Entry]

  /// The number of credentials.
  public var count: Int { entries.count }

  /// The origin that pam_u2f uses when its line names none.
  public static var defaultOrigin: String { U2FFile.defaultOrigin }

  /// Nil `path` is where pam_u2f looks by default.
  package init(at path: String?, for locations: Locations, timeout: Duration?) throws {
    guard let account = locations.account ?? Account(id: geteuid()) else {
      throw KeyGateError(
        .notFound, "Your uid has no user name to look for.", hint: "Use `keygate enroll`.")
    }
    self.path = path ?? Self.usualPath(of: account, locations)
    user = account.name
    let file = try U2FFile(at: self.path, for: locations.account, timeout: timeout)
    var byUser = Dictionary(grouping: file.entries, by: \.user)
    entries = byUser.removeValue(forKey: account.name) ?? []
    let skipped = byUser.sorted { $0.key < $1.key }.map { user, theirs in
      "skipped: \(counted(theirs.count, "key")) of another user, \(user.quoted)"
    }
    notes = file.notes.map(\.description) + skipped
  }

  /// Root's own environment says nothing about another user.
  private static func usualPath(of account: Account, _ locations: Locations) -> String {
    guard locations.account == nil else {
      return "\(account.home ?? "~" + account.name)/.config/Yubico/u2f_keys"
    }
    return "\(locations.settings.dropLast("/keygate/config".count))/Yubico/u2f_keys"
  }
}
