import KeyGateOS
import KeyGateProof
import KeyGateVault

/// Replaces the variables in one value of a `.env` file, in the syntax of Docker Compose and
/// dotenv-expand. It reads only what the file spells: what a variable holds is never read again.
struct Expansion {
  /// Why a value cannot be expanded.
  enum Fault: Error, Equatable {
    /// A name with no braces may only be the rest of a password that has a `$`.
    case unset(String, hasBraces: Bool)
    /// `${NAME:?message}` met no value. The message is the file's own.
    case required(String, message: String)
    case malformed
    case secretInReference
    case notAName(String)
    case tooLarge
  }

  /// Linux allows no larger variable.
  static let sizeLimit = 128 << 10
  private static let partLimit = 1000
  private static let depthLimit = 32

  private let literalBackslashes: Set<Int>
  private let lookUp: (String) -> ValueTemplate?
  private var rest: Slice<UnsafeRawBufferPointer>

  static func expand(_ entry: DotEnvEntry, lookUp: @escaping (String) -> ValueTemplate?) throws
    -> ValueTemplate
  {
    try entry.value.withUnsafeBytes { bytes in
      var expansion = Expansion(
        literalBackslashes: entry.literalBackslashes, lookUp: lookUp, rest: bytes[...])
      return try expansion.word(depth: 0, isUsed: true)
    }
  }

  /// Reads the whole value, or inside `${NAME:-...}` up to the brace. A word that is not used, such
  /// as the default of a variable that is set, may name variables that are not.
  private mutating func word(depth: Int, isUsed: Bool) throws(Fault) -> ValueTemplate {
    guard depth <= Self.depthLimit else { throw .malformed }
    let isReference = SecretReference.isAtStart(of: rest)
    var word = ValueTemplate()
    var text = SecretBytes()
    var openBraces = 0
    while let byte = rest.first, depth == 0 || openBraces > 0 || byte != UInt8(ascii: "}") {
      let isEscape = rest.starts(with: #"\$"#.utf8) && !literalBackslashes.contains(rest.startIndex)
      if isEscape || rest.starts(with: "$$".utf8) {
        rest.removeFirst(2)
        text.append("$".utf8)
      } else if let value = try variable(depth: depth, isUsed: isUsed) {
        word.parts += (text.count > 0 ? [.text(text)] : []) + value.parts
        text = SecretBytes()
        guard word.parts.count <= Self.partLimit, word.size <= Self.sizeLimit else {
          throw .tooLarge
        }
      } else {
        if byte == UInt8(ascii: "{") { openBraces += 1 }
        if byte == UInt8(ascii: "}") { openBraces -= 1 }
        text.append(CollectionOfOne(rest.removeFirst()))
      }
    }
    if text.count > 0 { word.parts.append(.text(text)) }
    return isReference && isUsed ? try Self.reference(word) : word
  }

  /// Nil unless `$NAME` or `${` comes next.
  private mutating func variable(depth: Int, isUsed: Bool) throws(Fault) -> ValueTemplate? {
    guard rest.first == UInt8(ascii: "$") else { return nil }
    if skip("${") { return try braced(depth: depth, isUsed: isUsed) }
    guard let name = name(after: 1, alsoOf: "_") else { return nil }
    return try value(of: name, hasBraces: false, isUsed: isUsed)
  }

  /// What follows `${`.
  private mutating func braced(depth: Int, isUsed: Bool) throws(Fault) -> ValueTemplate {
    guard let name = name(after: 0, alsoOf: "_.") else { throw .malformed }
    if skip("}") { return try value(of: name, hasBraces: true, isUsed: isUsed) }
    var value = lookUp(name)
    // With a colon, an empty variable counts as unset. A secret never does.
    if skip(":"), value?.size == 0 { value = nil }
    let result: ValueTemplate
    if skip("-") {
      let fallback = try word(depth: depth + 1, isUsed: isUsed && value == nil)
      result = value ?? fallback
    } else if skip("+") {
      let replacement = try word(depth: depth + 1, isUsed: isUsed && value != nil)
      result = value == nil ? ValueTemplate() : replacement
    } else if skip("?") {
      let start = rest
      _ = try word(depth: depth + 1, isUsed: false)
      let message = String(decoding: start[..<rest.startIndex], as: UTF8.self)
      guard value != nil || !isUsed else { throw .required(name, message: message) }
      result = value ?? ValueTemplate()
    } else {
      throw .malformed
    }
    guard skip("}") else { throw .malformed }
    return result
  }

  private func value(of name: String, hasBraces: Bool, isUsed: Bool) throws(Fault) -> ValueTemplate
  {
    guard isUsed else { return ValueTemplate() }
    guard let value = lookUp(name) else { throw .unset(name, hasBraces: hasBraces) }
    return value
  }

  /// A name is shown and logged, so no secret may go into it.
  private static func reference(_ word: ValueTemplate) throws(Fault) -> ValueTemplate {
    guard let name = word.filled(with: [:]).flatMap(SecretReference.name) else {
      throw .secretInReference
    }
    guard name.isSecretName else { throw .notAName(name) }
    return ValueTemplate(.secret(name))
  }

  /// Takes the name that starts `offset` bytes on, if one does.
  private mutating func name(after offset: Int, alsoOf others: String) -> String? {
    let name = rest.dropFirst(offset).prefix { $0.isAlphanumeric || others.utf8.contains($0) }
    guard name.first?.isDigit == false else { return nil }
    rest = rest[name.endIndex...]
    return String(decoding: name, as: UTF8.self)
  }

  private mutating func skip(_ text: String) -> Bool {
    guard rest.starts(with: text.utf8) else { return false }
    rest.removeFirst(text.utf8.count)
    return true
  }
}
