import Glibc
import KeyGateModel
import KeyGateOS

/// The file that lists who must use a key. It lies in `/etc` with the PAM lines, and not in the
/// system store, so that losing the store excuses nobody.
package struct PamAccounts: Sendable {
  private let document: DocumentFile<PamAccountList>

  package init(folder: String = "/etc/keygate") {
    let folder = PrivateFolder(path: folder, othersMayRead: true)
    document = DocumentFile(PrivateFile(folder: folder, name: "pam-accounts"))
  }

  package var path: String { document.file.path }

  /// A missing list is an error. Read as an empty one, it would excuse everybody.
  package func load() throws -> PamAccountList {
    guard let list = try loadIfPresent() else { throw missing }
    return list
  }

  package func loadIfPresent() throws -> PamAccountList? { try document.load() }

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

  /// The caller holds the system store's lock, unless there is no store yet.
  package func save(_ list: PamAccountList) throws {
    let folder = document.file.folder.path
    // Users read the rules in it, whatever root's umask is.
    if mkdir(folder, 0o755) == 0 { chmod(folder, 0o755) }
    try document.save(list)
  }
}
