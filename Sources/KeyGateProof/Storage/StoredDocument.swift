import FoundationEssentials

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

  /// Nil unless it is of the current version. Each document has had only one so far.
  package static func decoded(from json: Data) -> Self? {
    let document = try? JSONDecoder().decode(Self.self, from: json)
    return document?.version == currentVersion ? document : nil
  }
}

/// The one field that every version of a format has.
package struct FormatVersion: Decodable { package let version: Int }

/// The version that a JSON object names, whatever shape the rest of it has.
func formatVersion(of json: Data) -> Int? {
  try? JSONDecoder().decode(FormatVersion.self, from: json).version
}
