import FoundationEssentials
import KeyGateProof

/// What a version 1 wrapper says of itself. It had no patterns.
struct WrapperVersion1: Decodable {
  let version: Int
  let name: String
  let words: [String]
  let options: [String]

  /// The rules of a version 1 wrapper: a shell script, which describes itself on its second line.
  static func read(_ bytes: [UInt8], path: String) throws -> WrapperVersion1? {
    let signature = "# keygate wrapper ".utf8
    let lines = bytes.split(separator: 0x0a, maxSplits: 2)
    guard lines.count == 3, lines[1].starts(with: signature) else { return nil }
    let json = Data(lines[1].dropFirst(signature.count))
    guard let script = try? JSONDecoder().decode(WrapperVersion1.self, from: json) else {
      return nil
    }
    guard script.version <= 1 else { throw KeyGateError.tooNew(path, version: script.version) }
    return script
  }
}
