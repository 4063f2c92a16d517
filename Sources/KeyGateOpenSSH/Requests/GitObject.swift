import KeyGateOS

/// A commit or a tag, as git hands it over to be signed.
package struct GitObject {
  /// The log keeps the whole object, so that its subject can be checked again.
  package static let sizeLimit = 64 << 10

  /// The commit's tree, or what the tag is on. Its repository has that object already.
  package let objectID: String
  /// Nil for a commit.
  private let tagName: Substring?
  private let subject: Substring

  package init?(_ bytes: [UInt8]) {
    // To git only a line feed ends a line.
    let lines = bytes.split(separator: 0x0a, omittingEmptySubsequences: false).map {
      String(decoding: $0, as: UTF8.self)
    }
    let headers = lines.prefix { !$0.isEmpty }
    func header(_ name: String, on line: Int) -> Substring? {
      guard line < headers.count, headers[line].hasPrefix(name + " ") else { return nil }
      return headers[line].dropFirst(name.count + 1)
    }
    let tree = header("tree", on: 0)
    tagName = tree == nil ? header("tag", on: 2) : nil
    guard let id = tagName == nil ? tree : header("object", on: 0),
      [40, 64].contains(id.utf8.count),
      id.allSatisfy(\.isHexDigit)
    else { return nil }
    objectID = String(id)
    subject = (lines.dropFirst(headers.count).map(\.trimmed).first { !$0.isEmpty } ?? "")[...]
  }

  var description: String {
    guard let tagName else { return "the commit \(subject.quoted)" }
    return "the tag \(tagName.quoted), with the subject \(subject.quoted)"
  }
}
