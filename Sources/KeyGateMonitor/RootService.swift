import CLinux
import Glibc
import KeyGateOS
import KeyGateProof
import KeyGateWire

/// What `keygated` and `keygate-rulesd` share as programs.
package struct RootService: Sendable {
  private let name: String
  private let socket: ServiceSocket

  /// It ends the process if the service cannot start.
  package init(named name: String, at socket: ServiceSocket, arguments: [[UInt8]]?) {
    guard arguments?.isEmpty == true else {
      Self.end(name, with: "it takes no arguments; see \(name)(8)", status: 2)
    }
    guard geteuid() == 0 else { Self.end(name, with: "it needs root; see \(name)(8)", status: 1) }
    self.name = name
    self.socket = socket
    CoreDumps.forbidForGood()
    umask(0o077)
    // With SIGCHLD ignored, no child's status could be read.
    signal(SIGCHLD, SIG_DFL)
    signal(SIGPIPE, SIG_IGN)
  }

  /// It ends the process if it cannot.
  package func listen() -> Descriptor {
    guard !socket.isListening else {
      fail("a service already listens on \(socket.path); stop it first")
    }
    do { return try socket.listen() } catch {
      fail("cannot listen on \(socket.path): \(KeyGateError(error).message)")
    }
  }

  /// Gives `server` the connection that waits at `listener`.
  package func accept(at listener: Descriptor, for server: SocketServer) {
    do { try server.admit(Channel(toAnyUser: listener.accept(), limits: .narrow)) } catch {
      Self.log("cannot take a connection: \(KeyGateError(error).message)")
      usleep(100_000)  // a shortage of descriptors or threads must not become a busy loop
    }
  }

  package static func log(_ line: String) { keygate_syslog(LOG_AUTHPRIV | LOG_NOTICE, line) }

  package func fail(_ message: String) -> Never { Self.end(name, with: message, status: 1) }

  private static func end(_ name: String, with message: String, status: Int32) -> Never {
    try? writeAll("\(name): error: \(message)\n", to: STDERR_FILENO)
    exit(status)
  }
}
