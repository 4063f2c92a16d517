import FoundationEssentials
import Glibc
import KeyGateOS
import KeyGateProjects
import KeyGateProof

/// The encrypted files under a store's folder. Links are followed, as pass follows them.
struct PassListing {
  /// The ending of an entry's file.
  enum Encryption: String, CaseIterable {
    case gpg = ".gpg"
    case age = ".age"
  }

  /// One file.
  struct Entry {
    /// Its path in the store, without the ending.
    let name: String
    let encryption: Encryption
  }

  /// The store's folder, as an absolute path.
  let root: String
  private(set) var entries: [Entry] = []
  private(set) var skipped: [PassStore.Skipped] = []
  private var fileCount = 0
  private let cancellation: Cancellation?

  init(of path: String, _ cancellation: Cancellation?) throws {
    self.cancellation = cancellation
    var status = stat()
    do throws(SystemError) {
      guard let resolved = resolvedPath(Array(path.utf8)) else { throw SystemError() }
      root = String(decoding: resolved, as: UTF8.self)
      status = try Self.openFolder(root).status()
    } catch {
      throw KeyGateError(
        .invalidInput, "\(path) cannot be read as a folder: \(error.text).",
        hint: "Give the store's folder, such as ~/.password-store.")
    }
    try addFolder("", above: [[status.st_dev, status.st_ino]])
    guard !entries.isEmpty || !skipped.isEmpty else {
      throw KeyGateError(
        .invalidInput, "\(path) holds no .gpg or .age file.",
        hint: "Give the store's folder, such as ~/.password-store.")
    }
  }

  /// `above` has the device and inode of this folder, and of each that leads to it.
  private mutating func addFolder(_ folder: String, above: [[UInt]]) throws {
    try cancellation?.check()
    for name in namesInFolder("\(root)/\(folder)") where name != ".git" {
      fileCount += 1
      guard fileCount <= DotEnv.entryLimit else {
        throw KeyGateError(
          .limitExceeded, "\(root) holds more than 100,000 files, with those that links lead to.",
          hint: "Check that it is the store's folder, or import its folders one by one.")
      }
      do { try add(folder + name, above: above) } catch let error as SystemError {
        // A name that was not UTF-8 has been repaired, and so leads nowhere.
        let cause = name.contains("\u{FFFD}") ? "its name is not UTF-8" : error.text
        skipped.append(.init(folder + name, "it cannot be opened: \(cause)."))
      }
    }
  }

  private mutating func add(_ path: String, above: [[UInt]]) throws {
    var status = stat()
    try systemCall { stat("\(root)/\(path)", &status) }
    guard status.st_mode & S_IFMT == S_IFDIR else {
      guard let encryption = Encryption.allCases.first(where: { path.hasSuffix($0.rawValue) })
      else { return }
      guard status.st_mode & S_IFMT == S_IFREG else { throw SystemError(EINVAL) }
      let name = String(path.dropLast(encryption.rawValue.count))
      return entries.append(Entry(name: name, encryption: encryption))
    }
    // A link back up leads only to entries that are listed already.
    let identity = [status.st_dev, status.st_ino]
    guard !above.contains(identity) else { return }
    _ = try Self.openFolder("\(root)/\(path)")
    try addFolder(path + "/", above: above + [identity])
  }

  private static func openFolder(_ path: String) throws(SystemError) -> Descriptor {
    try Descriptor(open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC))
  }
}
