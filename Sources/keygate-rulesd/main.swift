import Glibc
import KeyGateModel
import KeyGateRules
import KeyGateWire

let service = RootService(named: "keygate-rulesd", at: .rules)
let (listener, idleLimit) = service.start()
// `age` is looked for there.
setenv("PATH", RuleVariable.searchPath, 1)
signal(SIGPIPE, SIG_IGN)
// With SIGCHLD ignored, no child's status could be read.
signal(SIGCHLD, SIG_DFL)

do {
  var server = try RuleServer(on: listener)
  server.run(idleLimit: idleLimit)
} catch { service.fail(KeyGateError(error).message) }
