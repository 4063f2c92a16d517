import Glibc
import KeyGateModel
import KeyGateOS

/// The file that lists who must use a key. It lies in `/etc` with the PAM lines, and not in the
/// system store, so that losing the store excuses nobody.
package struct PamAccounts: Sendable {
  private let document: DocumentFile<PamAccountList>
  /// In the store. PAM never reads it. It shows that there has been a list, and root can restore it.
  private let copy: DocumentFile<PamAccountList>

  package init(folder: String = "/etc/keygate", store: String = Locations.systemFolder) {
    let name = "pam-accounts"
    let folder = PrivateFolder(path: folder, othersMayRead: true)
    document = DocumentFile(PrivateFile(folder: folder, name: name))
    copy = DocumentFile(PrivateFile(folder: PrivateFolder(path: store), name: name))
  }

  package var path: String { document.file.path }
  package var pathOfCopy: String { copy.file.path }

  /// A missing list is an error. Read as an empty one, it would excuse everybody.
  package func load() throws -> PamAccountList {
    guard let list = try loadIfPresent() else { throw missing }
    return list
  }

  /// With no list, the folder's mode does not matter. Those who have keys can then mend it with sudo.
  package func loadIfPresent() throws -> PamAccountList? {
    access(path, F_OK) != 0 && errno == ENOENT ? nil : try document.load()
  }

  package func loadCopy() throws -> PamAccountList? { try copy.load() }

  package var missing: KeyGateError {
    KeyGateError(
      .storeUnreadable, "\(path) is missing, so PAM refuses every account that has no key.",
      hint: "As root, restore it from a backup, or run `keygate pam upgrade`.")
  }

  /// The caller holds the system store's lock.
  package func update(_ change: (inout PamAccountList) -> Void) throws {
    let old = try load()
    var list = old
    change(&list)
    if list != old { try save(list) }
  }

  /// The caller holds the system store's lock.
  package func save(_ list: PamAccountList) throws {
    let folder = document.file.folder.path
    // Users read the rules in it, whatever root's umask is.
    if mkdir(folder, 0o755) == 0 { chmod(folder, 0o755) }
    // An unsafe folder must stop this before the copy says that there has been a list.
    _ = try document.file.folder.open()
    // On a full disk this fails first, before the account is listed for a key that is not saved.
    try copy.save(list)
    try document.save(list)
  }
}
