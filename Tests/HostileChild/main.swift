import Glibc
import KeyGateChildren
import KeyGateMonitor
import KeyGateOS

// Stands in for keygate-sandbox, as if one kind of child had been taken over. /run/hostile names
// that child's role and what it does. Every other child is honest, and all get the real filter.
let plan = textLines(of: contentsOfSmallFile("/run/hostile") ?? [])[0].split(separator: " ")
let words = try processArguments().map { String(decoding: $0, as: UTF8.self) }
let role = ChildRole(rawValue: words[0])!
let isCheck = words.last == "check"
let monitor = try MonitorLink(over: Descriptor(3))
let inheritance = Inheritance()
signal(SIGPIPE, SIG_IGN)

monitor.finish {
  let honest = try ChildProcess(role, of: monitor) { try Descriptor(4 + $0) }
  try SyscallFilter.install(for: role)
  let isNamed = plan[0] == role.rawValue
  // As on a machine that someone else keeps busy.
  let isSlow = isNamed && plan[1] == "start-late"
  if isSlow { sleep(6) }
  guard isNamed, !isSlow else { return try isCheck ? honest.checkItself() : honest.work() }
  // A check is sent no job to wait for.
  while isCheck, plan[1] == Misdeed.staySilent.rawValue { sleep(60) }
  if isCheck { _exit(0) }
  return try Misdeed(rawValue: String(plan[1]))!.commit(against: monitor, with: inheritance)
}
_exit(0)
