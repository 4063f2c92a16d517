import FoundationEssentials
import KeyGateProof

/// A wrapper as it is stored. docs/reference/formats.md describes both versions.
package struct WrapperFile {
  package static let sizeLimit = 2 << 20
  private static let currentVersion = 2
  private static let footerStart = "keygate wrapper "
  private static let knownKeys = ["name=", "when=", "match=", "option=", "secrets=", "keygate="]
  private static let rulesLimit = 1 << 20

  package let wrapper: Wrapper
  /// The copy of `keygate-wrapper` that the file starts with. Nil for a shell script.
  let launcher: ArraySlice<UInt8>?
  /// Fields that a later release added, each with its final zero byte.
  let unknownFields: [UInt8]

  package var isShellScript: Bool { launcher == nil }

  /// Nil if KeyGate did not write these bytes.
  init?(_ bytes: [UInt8], path: String) throws {
    guard let file = try Self.script(bytes, path: path) ?? Self.program(bytes, path: path) else {
      return nil
    }
    self = file
  }

  private init(_ wrapper: Wrapper, launcher: ArraySlice<UInt8>?, unknownFields: [UInt8]) {
    self.unknownFields = unknownFields
    self.wrapper = wrapper
    self.launcher = launcher
  }

  /// `keygate` is the path of the program that a gated call goes to.
  package static func bytes(
    of wrapper: Wrapper, launcher: [UInt8], keygate: [UInt8], unknownFields: [UInt8] = []
  ) throws
    -> [UInt8]
  {
    var fields =
      ["name=" + wrapper.name] + wrapper.words.map { "when=" + $0 }
      + wrapper.patterns.map { "match=" + $0 } + wrapper.options.map { "option=" + $0 }
    if wrapper.givesSecretsAlways { fields.append("secrets=always") }
    var rules: [UInt8] = fields.flatMap { Array($0.utf8) + [0] }
    rules += unknownFields
    rules += "keygate=".utf8 + keygate + [0]
    guard rules.count <= rulesLimit else {
      throw KeyGateError(
        .limitExceeded, "The wrapper's rules and options are over the limit of 1 MiB.",
        hint: "Use a glob in --match in place of many words.")
    }
    let size = String(100_000_000 + rules.count).dropFirst()
    return launcher + rules + "\(footerStart)\(currentVersion) \(size)\n".utf8
  }

  private static func script(_ bytes: [UInt8], path: String) throws -> WrapperFile? {
    guard let script = try WrapperVersion1.read(bytes, path: path) else { return nil }
    let wrapper = try? Wrapper(
      name: script.name, words: script.words, patterns: [], options: script.options)
    return wrapper.map { WrapperFile($0, launcher: nil, unknownFields: []) }
  }

  private static func program(_ bytes: [UInt8], path: String) throws -> WrapperFile? {
    guard let end = bytes.lastIndex(of: 0).map({ $0 + 1 }),
      bytes[end...].starts(with: footerStart.utf8)
    else { return nil }
    let numbers = String(decoding: bytes[end...].dropFirst(footerStart.count), as: UTF8.self)
      .split(whereSeparator: \.isWhitespace).map { Int($0) }
    guard case let version?? = numbers.first else { return nil }
    guard version <= currentVersion else { throw KeyGateError.tooNew(path, version: version) }
    guard numbers.count == 2, let size = numbers[1], (0...end).contains(size) else { return nil }

    let fields = bytes[end - size..<end].split(separator: 0)
    func values(_ key: String) -> [String] {
      fields.filter { $0.starts(with: key.utf8) }
        .map { String(decoding: $0.dropFirst(key.count), as: UTF8.self) }
    }
    let wrapper = try? Wrapper(
      name: values("name=").first ?? "", words: values("when="), patterns: values("match="),
      options: values("option="), givesSecretsAlways: !values("secrets=").isEmpty)
    let unknown = fields.filter { field in !knownKeys.contains { field.starts(with: $0.utf8) } }
    return wrapper.map {
      WrapperFile($0, launcher: bytes[..<(end - size)], unknownFields: unknown.flatMap { $0 + [0] })
    }
  }
}
