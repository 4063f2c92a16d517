import CArguments
import Glibc
import KeyGateOS

/// The name that the program was called by, without its folder.
package func programName() -> [UInt8] {
  byteStrings(in: keygate_arguments()).first?.split(separator: UInt8(ascii: "/")).last.map(
    Array.init) ?? []
}

/// Empty if the folder has been deleted.
package func workingFolder() -> [UInt8] {
  guard let path = getcwd(nil, 0) else { return [] }
  defer { free(path) }
  return [UInt8](cString: path)
}

/// An environment variable's bytes, which need not be text.
package func environmentBytes(_ name: String) -> [UInt8]? {
  getenv(name).map { [UInt8](cString: $0) }
}

/// An environment variable, where an empty one counts as unset.
package func variable(_ name: String) -> String? {
  getenv(name).map { String(cString: $0) }.flatMap { $0.isEmpty ? nil : $0 }
}

/// Local time, to the second.
package func timestamp(_ seconds: Double) -> String {
  var time = time_t(min(max(seconds, 0), 1e11))
  var parts = tm()
  var text = [CChar](repeating: 0, count: 32)
  localtime_r(&time, &parts)
  let count = strftime(&text, text.count, "%F %T", &parts)
  return String(decoding: text[..<count].map { UInt8(truncatingIfNeeded: $0) }, as: UTF8.self)
}

extension Moment {
  /// The seconds that this boot has spent suspended.
  package static var timeSuspended: Double { read(CLOCK_BOOTTIME) - read(CLOCK_MONOTONIC) }
}
