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

  /// Nil if it is as it was. Editors end a file with a newline, which a password must not gain.
  package func changedValue() throws -> SecretBytes? {
    let value = try SecretBytes(contentsOf: path, timeout: nil)
    let hadSeveralLines = original.contains(0x0a)
    if original.last != 0x0a, hadSeveralLines || value.isOneLineOfText, !value.matches(original) {
      value.removeLineEnding()
    }
    return value.matches(original) ? nil : value
  }

  /// True also for a file that cannot be read, as one that is too large cannot.
  package var mayHoldEdit: Bool {
    do { return try changedValue() != nil } catch { return access(path, F_OK) == 0 }
  }

  /// With whatever the editor has left beside it.
  package func remove() { try? FileManager.default.removeItem(atPath: folder) }
}
