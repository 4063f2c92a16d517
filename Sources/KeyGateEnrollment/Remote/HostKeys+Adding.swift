import Glibc
import KeyGateMonitor
import KeyGateOS
import KeyGateProcess
import KeyGateProof
import KeyGateRemote

extension HostKeys {
  /// Adds a fingerprint to the list. It needs root.
  static func add(_ hostKey: String) throws {
    guard hostKey.hasPrefix("SHA256:"), hostKey.utf8.count == 50, hostKey.isAlphanumeric(or: ":+/")
    else {
      throw KeyGateError.garbledAgent
    }
    mkdir("/etc/keygate", 0o755)
    let file = try Descriptor(open(listPath, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0o644))
    try writeAll("\n\(hostKey)\n", to: file.raw)
  }
}
