/// A JSON file with a format version. docs/reference/formats.md describes each one.
package protocol StoredDocument: Codable, Sendable {
  static var currentVersion: Int { get }
  var version: Int { get }
  /// Whether the values make sense, beyond being well-formed.
  var isSound: Bool { get }
  /// What to do about a damaged file.
  static var remedy: String { get }
}

extension StoredDocument {
  package static var remedy: String { "Delete it." }
}
