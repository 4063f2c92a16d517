import FoundationEssentials
import Glibc
import KeyGateOS
import KeyGateProcess
import KeyGateVault

/// A value as a file for an editor. It has a private folder in memory to itself, since many editors
/// save by writing a second file beside it and renaming that.
package struct EditedFile {
  package let folder: String
  package let path: String
  private let original: SecretBytes

  /// Throws if there is no such place, so that no touch is spent.
  package static func checkIsPossible() throws { _ = try memoryFolder() }

  package init(_ edit: SecretEdit) throws {
    original = edit.value ?? SecretBytes()
    folder = try makeTemporaryFolder(named: "keygate-edit", in: memoryFolder())
    // Editors remember the names of files, on disk.
    path = folder + "/secret"
    do {
      let file = try Descriptor(open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0o600))
      try original.withUnsafeBytes { try writeAll($0, to: file.raw) }
    } catch {
      remove()
      throw error
    }
  }

  /// Nil if it is as it was.
  package func changedValue() throws -> SecretBytes? { try changedValue(in: path) }

  /// The files that may hold an edit: this one, and any that an editor wrote as it was ended, such as
  /// nano's `secret.save`. One that cannot be read counts.
  package var pathsWithEdit: [String] {
    // Locks, swap files and backups are not the text to store.
    let names = namesInFolder(folder).filter { !$0.hasPrefix(".") && !$0.hasSuffix("~") }
    return names.map { "\(folder)/\($0)" }.filter { path in
      do { return try changedValue(in: path) != nil } catch { return access(path, F_OK) == 0 }
    }
  }

  /// Editors end a file with a newline, which a password must not gain.
  private func changedValue(in path: String) throws -> SecretBytes? {
    let value = try SecretBytes(contentsOf: path, timeout: nil)
    guard !value.matches(original) else { return nil }
    let hadNewline = original.last == 0x0a
    let keepsNewline =
      value.isOneLineOfText
      ? original.isOneLineOfText && hadNewline && value.count > 1
      : original.isOneLineOfText || hadNewline
    if !keepsNewline { value.removeLineEnding() }
    return value.matches(original) ? nil : value
  }

  /// With whatever the editor has left beside it.
  package func remove() { try? FileManager.default.removeItem(atPath: folder) }
}
