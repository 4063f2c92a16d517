import Glibc
import KeyGateOS
import KeyGateWire

// What the kernel says of the program that called the module. None of it grants anything.
extension Channel {
  /// The programs whose arguments say what is to be run, which are also their services' names.
  private static let commandRunners: Set = ["sudo", "sudo-i", "sudo-rs", "su", "su-l", "doas"]
  /// More than Linux lets a program's arguments take.
  private static let argumentsLimit = 8 << 20

  /// Who started the peer. For a setuid program such as sudo, that is not `peerUser`. One that has gone
  /// already counts as nobody, and not as root.
  var invoker: uid_t {
    guard peerUser == 0 else { return peerUser }
    return ProcessStatus.values("Uid", of: peer).first.flatMap { uid_t($0) } ?? .max
  }

  /// What the peer will run once it is authenticated. PAM is not told that, and reading it here
  /// serves a module of any release.
  func command(for service: String) -> String? {
    guard let status = ProcessStatus(of: peer) else { return nil }
    if Self.commandRunners.contains(service) || Self.commandRunners.contains(status.name) {
      return Self.command(ofRootProcess: peer)
    }
    // polkit's helper knows no command. Where pkexec asks on its own terminal, it is the parent.
    guard service == "polkit-1", ProcessStatus(of: status.parent)?.name == "pkexec" else {
      return nil
    }
    return Self.command(ofRootProcess: status.parent)
  }

  /// Any other process can rewrite its arguments, and can make a reading of them hang.
  private static func command(ofRootProcess process: pid_t) -> String? {
    let effectiveUser = ProcessStatus.values("Uid", of: process).dropFirst().first
    guard effectiveUser == "0",
      let file = try? Descriptor(open("/proc/\(process)/cmdline", O_RDONLY | O_CLOEXEC)),
      let arguments = try? file.readAll(limit: argumentsLimit), !arguments.isEmpty
    else { return nil }
    return arguments.spelledAsCommand
  }
}
