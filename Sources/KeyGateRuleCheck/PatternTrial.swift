import CForking
import Glibc
import KeyGateOS
import KeyGateRules

/// How one value fared against a pattern, in a process of its own with limits on time and memory.
package enum PatternTrial: Equatable {
  case matches
  case differs
  /// The pattern is no regular expression. `cause` is glibc's word on it.
  case invalid(cause: String)
  /// The limits were reached first.
  case tooCostly

  /// Of processor time, so that a busy machine gives the same answer.
  private static let microsecondLimit = 1_000_000
  /// glibc takes 130 MiB for `.{1,4096}`, which is as long as a value can be.
  private static let memoryLimit = 192 << 20

  /// `memoryInUse` is for a process that will not be able to ask for it then.
  package init(of pattern: String, on value: String, memoryInUse: Int? = nil) throws(SystemError) {
    let inUse = if let memoryInUse { memoryInUse } else { try Self.addressSpaceInUse() }
    let memory = rlim_t(inUse + Self.memoryLimit)
    let child = try systemCall {
      keygate_try_pattern(pattern, value, Self.microsecondLimit, memory)
    }
    var status: Int32 = 0
    try systemCall { waitpid(child, &status, 0) }
    let wasKilled = status & 0x7f != 0
    switch wasKilled ? 0 : Int(status >> 8) {
    // The child saw the value only up to a zero byte.
    case KEYGATE_PATTERN_MATCHES: self = value.utf8.contains(0) ? .differs : .matches
    case KEYGATE_PATTERN_DIFFERS: self = .differs
    case let code where code > KEYGATE_PATTERN_INVALID:
      var cause = [CChar](repeating: 0, count: 128)
      regerror(Int32(code - KEYGATE_PATTERN_INVALID), nil, &cause, cause.count)
      self = .invalid(cause: String(decoding: [UInt8](cString: cause), as: UTF8.self))
    default: self = .tooCostly
    }
  }

  package var verdict: WholePattern.Verdict {
    switch self {
    case .matches: .matches
    case .differs: .differs
    case .invalid: .invalid
    case .tooCostly: .tooCostly
    }
  }

  /// The child starts with this much.
  package static func addressSpaceInUse() throws(SystemError) -> Int {
    let digits = contentsOfSmallFile("/proc/self/statm")?.prefix(while: \.isDigit) ?? []
    guard let pages = Int(String(decoding: digits, as: UTF8.self)) else {
      throw SystemError(ENOENT)
    }
    return pages * Int(getpagesize())
  }
}

extension WholePattern {
  /// For a pattern that takes too long or too much memory.
  package static let adviceOnCost =
    "Write + or * in place of a large count such as {1,1000}, above all inside another repeat."

  package func trial(of value: String) throws(SystemError) -> PatternTrial {
    try PatternTrial(of: text, on: value)
  }

  /// Why the service would refuse every value, if it would.
  package var fault: RuleFault? {
    let outcome: PatternTrial
    do { outcome = try trial(of: "") } catch {
      return RuleFault("The pattern could not be tried: \(error.text).", hint: "Try again.")
    }
    switch outcome {
    case .matches, .differs: return nil
    case .invalid(let cause):
      return RuleFault(
        "\(text.quoted) is not a regular expression: \(cause).",
        hint: "See regex(7). A `#` after a space starts a comment, so write `[#]` for the sign.")
    case .tooCostly:
      return RuleFault(
        "The pattern takes more than \(Self.limits), whatever the value.", hint: Self.adviceOnCost)
    }
  }
}
