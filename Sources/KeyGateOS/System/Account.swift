import Glibc

/// An entry of the system's user database.
package struct Account: Equatable, Sendable {
  package let id: uid_t
  package let name: String
  /// Nil if it is not known, or its path is not UTF-8.
  package let home: String?
  /// Its primary group. Nil if another process looked the account up.
  package let group: gid_t?

  package init?(named name: String) {
    guard !name.utf8.contains(0) else { return nil }
    self.init { getpwnam_r(name, $0, $1, $2, $3) }
  }

  package init?(id: uid_t) { self.init { getpwuid_r(id, $0, $1, $2, $3) } }

  /// An account that another process looked up.
  package init(id: uid_t, name: String) {
    self.id = id
    self.name = name
    home = nil
    group = nil
  }

  private typealias Entry = UnsafeMutablePointer<passwd>

  private init?(
    lookUp: (Entry, UnsafeMutablePointer<CChar>, Int, UnsafeMutablePointer<Entry?>) -> Int32
  ) {
    let size = 16384
    let buffer = UnsafeMutablePointer<CChar>.allocate(capacity: size)
    defer { buffer.deallocate() }
    var entry = passwd()
    var found: Entry?
    guard lookUp(&entry, buffer, size, &found) == 0, found != nil else { return nil }
    id = entry.pw_uid
    name = String(cString: entry.pw_name)
    home = String(validatingCString: entry.pw_dir)
    group = entry.pw_gid
  }
}
