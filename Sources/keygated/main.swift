import CLinux
import Glibc
import KeyGateModel
import KeyGateOS
import KeyGatePAMService
import KeyGateWire

func fail(_ message: String, status: Int32 = 1) -> Never {
  try? writeAll("keygated: error: \(message)\n", to: STDERR_FILENO)
  exit(status)
}

/// The socket that systemd passed, as sd_listen_fds(3) describes.
func inheritedSocket() throws -> Descriptor? {
  let variable = { (name: String) in getenv(name).flatMap { Int32(String(cString: $0)) } }
  return variable("LISTEN_PID") == getpid() && variable("LISTEN_FDS") == 1 ? try Descriptor(3) : nil
}

guard (try? processArguments())?.isEmpty == true else {
  fail("it takes no arguments; see keygated(8)", status: 2)
}
guard geteuid() == 0 else { fail("it needs root; run `sudo systemctl start keygated.socket`") }

CoreDumps.forbidForGood()
umask(0o077)

let server = PamServer(
  PamJudge(isRemote: Logind.isRemote, log: { keygate_syslog(LOG_AUTHPRIV | LOG_NOTICE, $0) }))
do {
  if let socket = try inheritedSocket() {
    server.run(on: socket, idleLimit: .seconds(30))
  } else {
    guard !ServiceSocket.isListening else {
      fail("a service already listens on \(ServiceSocket.path); stop it first")
    }
    server.run(on: try ServiceSocket.listen(), idleLimit: nil)
  }
} catch { fail("cannot listen on \(ServiceSocket.path): \(KeyGateError(error).message)") }
