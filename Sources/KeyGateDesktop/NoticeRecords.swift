import Glibc
import KeyGateOS

/// A file for each notice that may still be on the screen, locked while its process lives.
///
/// GNOME keeps a critical notice whose process was killed, and shows no other until that is closed.
/// The key would then blink for one request while the screen showed another.
struct NoticeRecords {
  private static let prefix = "notice-"

  let folder: PrivateFolder

  /// The notice counts as abandoned once the result is closed.
  func add(_ id: UInt32) -> Descriptor? {
    let record = try? file(of: id).openForWriting(O_RDWR)
    return (try? record?.tryLock()) == true ? record : nil
  }

  func remove(_ id: UInt32) { unlink(file(of: id).path) }

  /// The notices whose processes have gone.
  var abandoned: [UInt32] {
    namesInFolder(folder.path).filter { $0.hasPrefix(Self.prefix) }
      .compactMap { UInt32($0.dropFirst(Self.prefix.count)) }
      .filter { (try? file(of: $0).open()?.tryLock()) == true }
  }

  private func file(of id: UInt32) -> PrivateFile {
    PrivateFile(folder: folder, name: "\(Self.prefix)\(id)")
  }
}
