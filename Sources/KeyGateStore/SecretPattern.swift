/// The secrets that one word of a request stands for. No name ends in `*`.
package enum SecretPattern: Hashable, Sendable {
  case name(String)
  /// The names directly in a folder such as `dev/`. It is written `dev/*`.
  case children(of: String)
  /// The names at any depth in a folder, or with an empty one all names. It is written `dev/**`.
  case descendants(of: String)

  /// Stands among a request's secrets for the key's age identity, so no secret can have this name.
  package static let ageFiles = "any age file"

  package init(_ text: String) {
    self =
      if text.hasSuffix("**") {
        .descendants(of: String(text.dropLast(2)))
      } else if text.hasSuffix("*") {
        .children(of: String(text.dropLast()))
      } else {
        .name(text)
      }
  }

  /// As the prompt and the log show it.
  package var text: String {
    switch self {
    case .name(let name): name
    case .children(let folder): folder + "*"
    case .descendants(let folder): folder + "**"
    }
  }

  package func matches(_ name: String) -> Bool {
    switch self {
    case .name(let own): name == own
    case .descendants(let folder): name != folder && name.hasPrefix(folder)
    case .children(let folder):
      Self.descendants(of: folder).matches(name) && !name.dropFirst(folder.count).contains("/")
    }
  }

  /// Whether it matches every name that `other` could match.
  package func includes(_ other: SecretPattern) -> Bool {
    guard case .name(let name) = other else { return self == other }
    return matches(name)
  }
}
