import FoundationEssentials
import Glibc

/// KeyGate's `bin/`. A file there that KeyGate did not write is never touched.
package struct WrapperFolder {
  private let folder: PrivateFolder

  package init(_ locations: Locations) { folder = PrivateFolder(path: locations.wrappers) }

  package var path: String { folder.path }

  /// `keygate` is the path of the program that the wrapper is to call. Returns what it replaced.
  package func install(_ wrapper: Wrapper, keygate: String) throws -> Wrapper? {
    let script = Array(try wrapper.script(keygate: keygate).utf8)
    return try folder.locked {
      let old = try existing(wrapper.name)
      _ = try file(ProgramSearch.wrapperMarker).openForWriting(O_WRONLY)
      try script.withUnsafeBytes { try file(wrapper.name).replace(with: $0, mode: 0o700) }
      return old
    }
  }

  package func remove(_ name: String) throws {
    try Wrapper.check(name: name)
    try folder.locked {
      guard try existing(name) != nil else {
        throw KeyGateError(
          .notFound, "\(name.quoted) is not wrapped.", hint: "`keygate wrap --list` shows what is.")
      }
      try file(name).remove()
    }
  }

  package func list() throws -> [Wrapper] {
    _ = try folder.open()
    return namesInFolder(path).filter { $0.first != "." }.compactMap { try? existing($0) }
  }

  /// Whether typing `name` would reach its wrapper before the real program.
  package func isFirstOnPath(for name: String) -> Bool {
    var (found, own) = (stat(), stat())
    guard let first = try? ProgramSearch.resolve(Array(name.utf8)) else { return false }
    return stat(String(decoding: first, as: UTF8.self), &found) == 0
      && stat(file(name).path, &own) == 0
      && (found.st_dev, found.st_ino) == (own.st_dev, own.st_ino)
  }

  package var pathAdvice: String {
    "Put the wrappers first on PATH, in your shell's profile: export PATH=\(path.shellQuoted):\"$PATH\""
  }

  private func file(_ name: String) -> PrivateFile { PrivateFile(folder: folder, name: name) }

  /// Nil when there is no such file. Throws when there is one that is not a wrapper.
  private func existing(_ name: String) throws -> Wrapper? {
    let file = file(name)
    var status = stat()
    guard lstat(file.path, &status) == 0 else { return nil }
    let lines = (try? file.read(limit: 1 << 20))?.split(separator: 0x0a, maxSplits: 2) ?? []
    guard lines.count == 3, lines[1].starts(with: Wrapper.signature.utf8),
      let wrapper = try? JSONDecoder().decode(
        Wrapper.self, from: Data(lines[1].dropFirst(Wrapper.signature.utf8.count))),
      wrapper.name == name
    else {
      throw KeyGateError(
        .conflict, "\(file.path) was not written by KeyGate, so it was left alone.",
        hint: "Move it away yourself, then try again.")
    }
    guard wrapper.version <= Wrapper.currentVersion else {
      throw KeyGateError.tooNew(file.path, version: wrapper.version)
    }
    return wrapper
  }
}
