import Glibc
import KeyGateOS
import KeyGateProof
import KeyGateWire

/// Whether SELinux keeps confined programs from keygated. The trial of `keygate pam enable` cannot
/// show that, since root's shell is not confined.
package enum SELinux {
  /// The type that `pam/keygate.cil` gives the service and its socket.
  private static let serviceType = "keygated_t"

  /// Why `service`, or one that includes it, cannot ask for the key. Nil if nothing is in the way.
  package static func obstacle(for service: String, in folder: PamFolder) -> KeyGateError? {
    let reached = [service] + folder.services(including: service)
    let isConfined = { (name: String) in
      !PamReach.isRunByUsers(name) && !Locker.parallelServices.contains(name)
    }
    guard let confined = reached.first(where: isConfined), isEnforcing, lacksPolicy else {
      return nil
    }
    return KeyGateError(
      .conflict,
      "SELinux is enforcing without KeyGate's policy module, so \(confined) cannot reach keygated.",
      hint:
        "As root, run `semodule -i \(policyPath) && restorecon \(prefix)/libexec/keygated && systemctl restart keygated.socket`."
    )
  }

  private static var isEnforcing: Bool {
    contentsOfSmallFile("/sys/fs/selinux/enforce")?.first == UInt8(ascii: "1")
  }

  /// The socket has that type only while the module is loaded, and once systemd has made it anew.
  /// A service that does not listen is another fault, and is reported as that.
  private static var lacksPolicy: Bool {
    let socket: Descriptor
    do { socket = try ServiceSocket.pam.connect() } catch {
      // Unloading the module leaves a socket with no type, which nobody may use.
      return (error as? SystemError)?.code == EACCES
    }
    var label = [UInt8](repeating: 0, count: 4096)
    var size = socklen_t(label.count)
    guard getsockopt(socket.raw, SOL_SOCKET, SO_PEERSEC, &label, &size) == 0 else { return true }
    let parts = label.prefix { $0 != 0 }.split(separator: UInt8(ascii: ":"))
    return !parts.contains(Array(serviceType.utf8)[...])
  }

  private static var prefix: String { programPath().folder.folder.shellQuoted }

  private static var policyPath: String { "\(prefix)/share/selinux/packages/keygate.cil" }
}
