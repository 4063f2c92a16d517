import Glibc
import KeyGateMonitor
import KeyGateOS
import KeyGateProof

/// The folder of rules. Each file is one rule, under the file's name.
package enum RuleFolder {
  package static let path = "/etc/keygate/rules"
  package static let ruleLimit = 256

  /// With no dot in a name, a `deploy.bak` or `deploy.dpkg-old` cannot keep an old rule alive.
  package static func isRuleName(_ name: String) -> Bool {
    (1...64).contains(name.utf8.count) && name.isAlphanumeric(or: "_-") && name.first != "-"
  }

  package static func path(of name: String) -> String { "\(path)/\(name)" }

  package static var hasRules: Bool { namesInFolder(path).contains(where: isRuleName) }

  /// The names of the rules, sorted.
  package static func names() throws -> [String] {
    let names = namesInFolder(path).filter(isRuleName)
    guard names.count <= ruleLimit else {
      throw KeyGateError(
        .limitExceeded, "\(path) holds \(names.count) rules, and the limit is \(ruleLimit).",
        hint: "An administrator must remove some.")
    }
    return names
  }

  /// Reads a rule that only root can have written. `name` is one of `names()`.
  package static func rule(named name: String) throws(RuleFaults) -> Rule {
    let file: Descriptor
    do { file = try TrustedPath(path(of: name)).open() } catch { throw RuleFaults([error.fault]) }
    return try RuleParser.parse(text(of: file))
  }

  package static func text(of file: Descriptor) throws(RuleFaults) -> [UInt8] {
    do { return try file.readAll(limit: Rule.sizeLimit) } catch {
      throw RuleFaults([
        RuleFault(
          "It cannot be read: \(error.text).", hint: "Make it a text file of at most 16 KiB.")
      ])
    }
  }
}
