import Glibc
import KeyGate
import KeyGateOS
import KeyGateProcess
import Synchronization

/// Where `keygate setup` puts the recovery key: in a new file, or on the screen.
final class RecoveryKeyPlace: Sendable {
  /// Nil for the screen.
  let path: String?
  private let kept = Mutex<SecretBytes?>(nil)

  /// An empty path is the screen. Any other is checked now, before a touch is spent.
  init(path typed: String) throws {
    path = typed.isEmpty ? nil : typed
    guard let path else { return }
    // A stray word must not put the key in whatever folder this was run from.
    guard path.hasPrefix("/") else {
      throw KeyGateError(
        .invalidInput, "\(path.quoted) is not a whole path.", hint: "Start it with / or ~/.")
    }
    _ = try Self.create(path)
    unlink(path)
  }

  /// The key's own line of the identity file, once the vault has been made.
  var key: String? {
    let lines = kept.withLock { $0 }?.unprotectedText.split(separator: "\n")
    return lines?.last { !$0.hasPrefix("#") }.map(String.init)
  }

  /// Called before the vault exists. If it throws, none is made.
  @Sendable func keep(_ recoveryKey: SecretBytes) throws {
    if let path {
      let file = try Self.create(path)
      do {
        try recoveryKey.withUnsafeBytes { try writeAll($0, to: file.raw) }
        try systemCall { fsync(file.raw) }
      } catch {
        unlink(path)
        throw FileError.writing(path, error)
      }
    }
    kept.withLock { $0 = recoveryKey }
  }

  private static func create(_ path: String) throws -> Descriptor {
    do { return try Descriptor(open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0o600)) } catch {
      throw KeyGateError(
        .invalidInput, "\(path.quoted) cannot be made: \(error.text).",
        hint: "Name a file that does not exist yet, in a folder that does.")
    }
  }
}
