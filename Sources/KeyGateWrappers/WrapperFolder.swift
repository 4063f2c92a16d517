import CWrapper
import Glibc
import KeyGateOS
import KeyGateProcess
import KeyGateProof

/// KeyGate's `bin/`. A file there that KeyGate did not write is never touched.
package struct WrapperFolder {
  private let folder: PrivateFolder
  private let keygate: String?
  private let waitLimit = WaitLimit(timeout: Settings().timeout)

  /// `keygate` is the program that gated calls are to go to. Nil finds it on PATH.
  package init(_ locations: Locations, keygate: String?) {
    folder = PrivateFolder(path: locations.wrappers)
    self.keygate = keygate
  }

  package var path: String { folder.path }

  /// Throws unless PATH holds a real program for a wrapper of this name to call.
  package func checkProgramExists(_ name: String) throws {
    let plainFolders = ProgramSearch.folders.filter { !ProgramSearch.holdsWrappers($0) }
    guard (try? ProgramSearch.resolve(Array(name.utf8), in: plainFolders)) != nil else {
      throw KeyGateError(
        .notFound, "There is no program \(name.quoted) on PATH to wrap.",
        hint: "Check its spelling, or install it first.")
    }
  }

  /// Returns what it replaced.
  @discardableResult
  package func install(_ wrapper: Wrapper) throws -> Wrapper? {
    let (keygate, launcher) = try programs()
    return try folder.locked(within: waitLimit) {
      let old = try existing(wrapper.name)
      let bytes = try WrapperFile.bytes(
        of: wrapper, launcher: launcher, keygate: keygate, unknownFields: old?.unknownFields ?? [])
      for name in [WRAPPER_MARKER, WRAPPER_CALLS] { _ = try file(name).openForWriting(O_WRONLY) }
      try bytes.withUnsafeBytes { try file(wrapper.name).replace(with: $0, mode: 0o700) }
      return old?.wrapper
    }
  }

  package func remove(_ name: String) throws {
    try folder.locked(within: waitLimit) {
      _ = try wrapper(named: name)
      try file(name).remove()
    }
  }

  package func wrapper(named name: String) throws -> Wrapper {
    try Wrapper.check(name: name)
    guard let file = try existing(name) else {
      throw KeyGateError(
        .notFound, "\(name.quoted) is not wrapped.", hint: "`keygate wrap --list` shows what is.")
    }
    return file.wrapper
  }

  package func list() throws -> [WrapperFile] {
    _ = try folder.open()
    return namesInFolder(path).filter { $0.first != "." }.compactMap { try? existing($0) }
  }

  /// The wrappers that another version of KeyGate wrote.
  package func outdated() throws -> [WrapperFile] {
    let current = try? programs().launcher
    return try list().filter { $0.launcher == nil || $0.launcher != current?[...] }
  }

  /// Whether typing `name` would reach its wrapper before the real program.
  package func isFirstOnPath(for name: String) -> Bool {
    guard let first = try? ProgramSearch.resolve(Array(name.utf8)) else { return false }
    return resolvedPath(first) == resolvedPath(Array(file(name).path.utf8))
  }

  package var pathAdvice: String {
    "Put the wrappers first on PATH, in your shell's profile: export PATH=\(path.shellQuoted):\"$PATH\""
  }

  private func file(_ name: String) -> PrivateFile { PrivateFile(folder: folder, name: name) }

  /// The path of `keygate`, and the contents of the `keygate-wrapper` beside it.
  private func programs() throws -> (keygate: [UInt8], launcher: [UInt8]) {
    let named = keygate.map { Array($0.utf8) } ?? ProgramSearch.helper("keygate")
    guard let keygate = named.flatMap(resolvedPath) else {
      throw KeyGateError(
        .notFound, "The `keygate` program was not found, and wrappers call it.",
        hint: "Install KeyGate, and put its folder on PATH.")
    }
    let path = keygate.folder + "/keygate-wrapper".utf8
    do {
      let file = try Descriptor(open(path.cString, O_RDONLY | O_CLOEXEC))
      return (keygate, try file.readAll(limit: WrapperFile.sizeLimit / 2))
    } catch {
      throw KeyGateError(
        .notFound, "\(path.shellQuoted) cannot be read: \(error.text).",
        hint: "Install KeyGate again. Wrappers are made from that file.")
    }
  }

  /// Nil when there is no such file. Throws when there is one that is not a wrapper.
  private func existing(_ name: String) throws -> WrapperFile? {
    let file = file(name)
    var status = stat()
    guard lstat(file.path, &status) == 0 else { return nil }
    let bytes = (try? file.read(limit: WrapperFile.sizeLimit)) ?? []
    guard let stored = try WrapperFile(bytes, path: file.path), stored.wrapper.name == name else {
      throw KeyGateError(
        .conflict, "\(file.path) was not written by KeyGate, so it was left alone.",
        hint: "Move it away yourself, then try again.")
    }
    return stored
  }
}
