import CLinux
import Glibc
import KeyGatePAMService
import KeyGateWire

let (listener, idleLimit) = RootService(named: "keygated", at: .pam).start()
let server = PamServer(
  PamJudge(isRemote: Logind.isRemote, log: { keygate_syslog(LOG_AUTHPRIV | LOG_NOTICE, $0) }))
server.run(on: listener, idleLimit: idleLimit)
