import Glibc

/// A folder that only its owner can change, checked on the descriptor each time it is opened.
package struct PrivateFolder: Sendable {
  package let path: String
  /// Root's folder must not be a link, nor lie under a folder that others can change. Writing to it
  /// does not make it: one that was lost must not come back looking as if it had always been empty.
  let isSystem: Bool
  /// Otherwise opening it takes away other users' right to read it.
  private let othersMayRead: Bool

  package init(path: String, isSystem: Bool = false, othersMayRead: Bool = false) {
    self.path = path
    self.isSystem = isSystem
    self.othersMayRead = othersMayRead
  }

  /// Nil only when the folder does not exist.
  package func open() throws -> Descriptor? {
    let flags = O_RDONLY | O_DIRECTORY | O_CLOEXEC | (isSystem ? O_NOFOLLOW : 0)
    let folder: Descriptor
    do { folder = try Descriptor(Glibc.open(path, flags)) } catch {
      guard error.code == ENOENT else { throw FileError.unreadable(path, error.text) }
      return nil
    }
    let status = try folder.status()
    try Self.checkOwnership(status, of: path)
    if !othersMayRead, status.st_mode & 0o077 != 0 { fchmod(folder.raw, status.st_mode & 0o700) }
    if isSystem {
      for ancestor in Self.prefixes(of: path).dropLast() {
        var status = stat()
        try systemCall { stat(ancestor, &status) }
        try Self.checkOwnership(status, of: ancestor)
      }
    }
    return folder
  }

  package func create() throws -> Descriptor {
    if let folder = try open() { return folder }
    guard !isSystem else { throw FileError.missingSystemFolder(path) }
    do {
      for prefix in Self.prefixes(of: path) where access(prefix, F_OK) != 0 {
        guard mkdir(prefix, 0o700) == 0 || errno == EEXIST else { throw SystemError() }
        let parent = try Descriptor(Glibc.open("\(prefix)/..", O_RDONLY | O_CLOEXEC))
        try systemCall { fsync(parent.raw) }
      }
      guard let folder = try open() else { throw SystemError(ENOENT) }
      return folder
    } catch { throw FileError.writing(path, error) }
  }

  /// Runs `body` while no other writer can. Never wait for a person in it, and never nest it.
  package func locked<Result>(within limit: WaitLimit, _ body: () throws -> Result) throws -> Result
  {
    let folder = try create()
    try limit.lock(folder, at: path)
    defer { flock(folder.raw, LOCK_UN) }
    return try body()
  }

  package static func checkOwnership(_ status: stat, of path: String) throws {
    guard status.st_uid == geteuid() else {
      throw FileError.unsafe(
        path, "it belongs to another user",
        fix: "Run KeyGate as its owner. If it should be yours: "
          + "`sudo chown \(geteuid()) \(path.shellQuoted)`.")
    }
    guard status.st_mode & 0o022 == 0 else {
      throw FileError.unsafe(
        path, "other users can change it",
        fix: "Check its contents, then run `chmod go-w \(path.shellQuoted)`.")
    }
  }

  private static func prefixes(of path: String) -> [String] {
    path.split(separator: "/").reduce(into: []) { $0.append("\($0.last ?? "")/\($1)") }
  }
}
