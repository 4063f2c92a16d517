import Glibc
import KeyGateOS

extension Settings {
  package static let sizeLimit = 65536

  /// A missing file means the defaults. Any other trouble is a refusal.
  package init(at locations: Locations) throws {
    let path = locations.settings
    do {
      // Links are followed: people keep their settings in a dotfiles repository.
      let file = try Descriptor(open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK))
      if locations.account != nil { try PrivateFolder.checkOwnership(file.status(), of: path) }
      try self.init(parsing: file.readAll(limit: Self.sizeLimit), path: path)
    } catch let error as SystemError {
      guard error.code == ENOENT else {
        throw KeyGateError(
          .invalidSettings, "\(path) cannot be read: \(error.text).",
          hint: "Make it a readable text file of at most 64 KiB, or remove it.")
      }
      self.init()
    }
  }
}
