import Glibc
import KeyGateModel
import KeyGateOS

/// How `keygated` and `keygate-rulesd` start.
package struct RootService {
  private let name: String
  private let socket: ServiceSocket

  package init(named name: String, at socket: ServiceSocket) {
    self.name = name
    self.socket = socket
  }

  /// Returns the listening socket, and how long the service may stay idle. Only one that systemd
  /// can start again has a limit. It ends the process if the service cannot start.
  package func start() -> (listener: Descriptor, idleLimit: Duration?) {
    guard (try? processArguments())?.isEmpty == true else {
      fail("it takes no arguments; see \(name)(8)", status: 2)
    }
    guard geteuid() == 0 else { fail("it needs root; run `sudo systemctl start \(name).socket`") }
    CoreDumps.forbidForGood()
    umask(0o077)
    do {
      if Self.hasInheritedSocket { return (try Descriptor(3), .seconds(30)) }
      guard !socket.isListening else {
        fail("a service already listens on \(socket.path); stop it first")
      }
      return (try socket.listen(), nil)
    } catch { fail("cannot listen on \(socket.path): \(KeyGateError(error).message)") }
  }

  package func fail(_ message: String, status: Int32 = 1) -> Never {
    try? writeAll("\(name): error: \(message)\n", to: STDERR_FILENO)
    exit(status)
  }

  /// Whether systemd has passed a socket, as sd_listen_fds(3) describes.
  private static var hasInheritedSocket: Bool {
    let variable = { (name: String) in getenv(name).flatMap { Int32(String(cString: $0)) } }
    return variable("LISTEN_PID") == getpid() && variable("LISTEN_FDS") == 1
  }
}
