import Glibc
import KeyGateOS
import KeyGateProcess
import KeyGateVault

/// The versions that a bug report needs. It names neither the host nor the user.
package struct SystemReport: Encodable, Sendable {
  package let distribution: String
  package let kernel: String
  /// The loaded library's file name, which ends in its version.
  package let libfido2: String
  package let age: String

  package init(within limit: WaitLimit) {
    func lines(of path: String) -> [Substring] {
      let file = try? Descriptor(open(path, O_RDONLY | O_CLOEXEC))
      return textLines(of: (try? file?.readAll(limit: 1 << 20)) ?? [])
    }
    let name = lines(of: "/etc/os-release").first { $0.hasPrefix("PRETTY_NAME=") }
    distribution =
      name.map { String($0.drop { $0 != "=" }.dropFirst().filter { $0 != "\"" }) } ?? "unknown"
    kernel = lines(of: "/proc/sys/kernel/osrelease").first.map(String.init) ?? "unknown"
    libfido2 =
      lines(of: "/proc/self/maps").lazy.compactMap { $0.split(separator: "/").last }
      .first { $0.hasPrefix("libfido2") }.map(String.init) ?? "unknown"
    let version = Age.programs.flatMap {
      try? Subprocess($0.age, ["--version"]).run(within: limit)
    }
    age = version?.output.unprotectedText.trimmed.shortened(to: 40) ?? "not found"
  }
}
