import Glibc
import KeyGateOS

/// The file that lists who must use a key. It lies in `/etc` with the PAM lines, and not in the
/// system store, so that losing the store excuses nobody.
package struct PamAccounts: Sendable {
  package let document: DocumentFile<PamAccountList>
  /// In the store. PAM never reads it. It shows that there has been a list, and root can restore it.
  package let copy: DocumentFile<PamAccountList>

  package init(folder: String = "/etc/keygate", store: String = Locations.systemFolder) {
    let name = "pam-accounts"
    let folder = PrivateFolder(path: folder, othersMayRead: true)
    document = DocumentFile(PrivateFile(folder: folder, name: name))
    copy = DocumentFile(PrivateFile(folder: PrivateFolder(path: store), name: name))
  }

  package var path: String { document.file.path }

  /// A missing list is an error. Read as an empty one, it would excuse everybody.
  package func load() throws -> PamAccountList {
    guard let list = try loadIfPresent() else { throw missing }
    return list
  }

  /// With no list, the folder's mode does not matter. Those who have keys can then mend it with sudo.
  package func loadIfPresent() throws -> PamAccountList? {
    access(path, F_OK) != 0 && errno == ENOENT ? nil : try document.load()
  }

  package var missing: KeyGateError {
    KeyGateError(
      .storeUnreadable, "\(path) is missing, so PAM refuses every account that has no key.",
      hint: "As root, restore it from a backup, or run `keygate pam upgrade`.")
  }
}
