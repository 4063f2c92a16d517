import Glibc
import KeyGateOS
import KeyGateProof
import KeyGateStore

// What a secret may be called, and which names a person may have meant.
extension String {
  /// Any visible text will do, except what would read as a flag, a pattern or an entry of the vault's own.
  package var isSecretName: Bool {
    guard (1...128).contains(utf8.count), utf8.first != UInt8(ascii: "-") else { return false }
    if isPlainSecretName { return true }
    // Swift would take a slash and a combining accent for one letter, and so miss the folder.
    let slashes = utf8.count { $0 == UInt8(ascii: "/") }
    return escaped == self && trimmed == self && self != SecretPattern.ageFiles
      && utf8.first != UInt8(ascii: ":") && utf8.last != UInt8(ascii: "*")
      && count(where: { $0 == "/" }) == slashes
  }

  /// Whether it needs no quotes in a shell, a `.env` file or the vault's text.
  package var isPlainSecretName: Bool { isAlphanumeric(or: "_.-/") }

  /// Whether this is any part of `name`, in any letter case.
  package func isFound(in name: String) -> Bool {
    // Unicode's rules take ten times as long, which shows in a large vault.
    guard isASCII, name.isASCII else { return name.lowercased().contains(lowercased()) }
    let size = utf8.count
    return withCString { text in
      name.withCString { name in
        (0...strlen(name)).contains { strncasecmp(name + $0, text, size) == 0 }
      }
    }
  }

  private var isASCII: Bool { utf8.allSatisfy { $0 < 0x80 } }

  /// Up to three of `names` that this may be a slip or a shorthand for, the likeliest first.
  package func nearNames(among names: [String]) -> [String] {
    func lastPart(_ name: String) -> String { String(name.split(separator: "/").last ?? "") }
    let typed = lastPart(self)
    let slips = closest(among: names).map { [$0] } ?? []
    let inOtherFolders = names.filter { lastPart($0).lowercased() == typed.lowercased() }
    let longer = count > 2 ? names.filter(isFound) : []
    let withoutFolder = names.filter { name in
      !contains("/") && typed.count > 3 && typed.closest(among: [lastPart(name)]) != nil
    }
    var seen = Set<String>()
    let all = [slips, inOtherFolders, longer, withoutFolder].joined()
    return Array(all.filter { seen.insert($0).inserted }.prefix(3))
  }

  /// A sentence on what this, which is none of `names`, may have meant.
  func suggestion(among names: [String]) -> String? {
    let folder = hasSuffix("/") ? self : self + "/"
    let inFolder = names.count(where: SecretPattern.descendants(of: folder).matches)
    guard inFolder == 0 else {
      return "\(folder.quoted), with its slash, is a folder of \(counted(inFolder, "secret"))."
    }
    let near = nearNames(among: names).map(\.quoted)
    return near.isEmpty ? nil : "Did you mean \(near.joined(separator: " or "))?"
  }
}

extension KeyGateError {
  package static func notASecretName(_ name: String) -> Self {
    Self(
      .usage, "\(name.quoted) cannot be a secret's name.",
      hint: "Use 1 to 128 bytes of text, with no control or zero-width character. "
        + "It cannot start with - or :, end with *, or have a space at either end.")
  }
}
