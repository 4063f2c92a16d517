import Glibc
import KeyGateMonitor
import KeyGateOS
import KeyGatePAMService

/// The socket that systemd has passed, as sd_listen_fds(3) describes.
func inheritedSocket() -> Descriptor? {
  let variable = { (name: String) in getenv(name).flatMap { Int32(String(cString: $0)) } }
  guard variable("LISTEN_PID") == getpid(), variable("LISTEN_FDS") == 1 else { return nil }
  return try? Descriptor(3)
}

let service = RootService(named: "keygated", at: .pam, arguments: try? processArguments())
let inherited = inheritedSocket()
let listener = inherited ?? service.listen()
let judge = PamJudge(
  sandbox: InstalledSandbox(), isRemote: Logind.isRemote, log: { RootService.log($0) })
let server = judge.makeServer()

// Only a service that systemd can start again leaves when it is idle.
let idleLimit: Duration? = inherited == nil ? nil : .seconds(30)
while true {
  if !waitForInput(on: [listener.raw], for: idleLimit).isEmpty {
    service.accept(at: listener, for: server)
  } else if idleLimit != nil, server.isIdle {
    exit(0)
  }
}
