import Glibc
import KeyGateMonitor
import KeyGateOS
import KeyGateProof
import KeyGateRules
import KeyGateWire

// The listening process starts itself again for each caller, whose socket is then its stdin.
let arguments = try? processArguments()
let isWorker = arguments == [RuleServer.workerArgument]
let service = RootService(named: "keygate-rulesd", at: .rules, arguments: isWorker ? [] : arguments)

do {
  guard isWorker else { try RuleServer(service).run() }
  let caller = try Channel(toAnyUser: Descriptor(STDIN_FILENO), limits: .narrow)
  RuleWorker.serve(caller, InstalledSandbox())
} catch { service.fail(KeyGateError(error).message) }
