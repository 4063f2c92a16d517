import CLinux
import Glibc
import KeyGateOS

/// How one value fared against a pattern, in a process of its own with limits on time and memory.
package enum PatternTrial: Equatable {
  case matches
  case differs
  /// The pattern is no regular expression. `cause` is glibc's word on it.
  case invalid(cause: String)
  /// The limits were reached first.
  case tooCostly

  /// The limits, for a message.
  package static let limits = "a second or 192 MiB"
  /// Of processor time, so that a busy machine gives the same answer.
  private static let microsecondLimit = 1_000_000
  /// glibc takes 130 MiB for `.{1,4096}`, which is as long as a value can be.
  private static let memoryLimit = 192 << 20

  init(of pattern: String, on value: String) throws(SystemError) {
    let memory = rlim_t(try Self.addressSpaceInUse() + Self.memoryLimit)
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

  /// The child starts with this much.
  private static func addressSpaceInUse() throws(SystemError) -> Int {
    let digits = contentsOfSmallFile("/proc/self/statm")?.prefix(while: \.isDigit) ?? []
    guard let pages = Int(String(decoding: digits, as: UTF8.self)) else {
      throw SystemError(ENOENT)
    }
    return pages * Int(getpagesize())
  }
}
