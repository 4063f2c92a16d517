import Glibc
import KeyGateChildren
import KeyGateMonitor
import KeyGateOS
import KeyGateProcess

// A root service starts this program under an account of its own. See keygate-sandbox(8).
CoreDumps.forbidForGood()
signal(SIGPIPE, SIG_IGN)

let words = ((try? processArguments()) ?? []).map { String(decoding: $0, as: UTF8.self) }
guard let role = words.first.flatMap(ChildRole.init), geteuid() != 0,
  let socket = try? Descriptor(3), let monitor = try? MonitorLink(over: socket)
else {
  try? writeAll("keygate-sandbox: error: only KeyGate's services run it\n", to: STDERR_FILENO)
  exit(2)
}

monitor.finish {
  let arguments = Array(words.dropFirst())
  let child = try ChildProcess(role, of: monitor, arguments: arguments) { try Descriptor(4 + $0) }
  try SyscallFilter.install(for: role)
  return arguments == ["check"] ? try child.checkItself() : try child.work()
}
// Other threads may be inside libraries that `exit` would tear down.
_exit(0)
