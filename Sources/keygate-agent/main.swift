import Glibc
import KeyGateOS
import KeyGateProcess
import KeyGateProof

func fail(_ message: String, status: Int32 = 1) -> Never {
  try? writeAll("keygate-agent: error: \(message)\n", to: STDERR_FILENO)
  exit(status)
}

guard (try? processArguments())?.isEmpty == true else {
  fail("it takes no arguments; see keygate(1)", status: 2)
}
CoreDumps.forbidForGood()
// That keeps a new tracer out, and not one that was there from the start.
let status = textLines(of: contentsOfSmallFile("/proc/self/status") ?? [])
guard status.contains("TracerPid:\t0") else { fail("it is being traced, so it holds nothing") }
signal(SIGHUP, SIG_IGN)
setsid()
chdir("/")

do {
  guard let agent = try Agent(.user()) else { exit(0) }
  // Whoever started it waits for its output to close.
  let null = try Descriptor(open("/dev/null", O_RDWR | O_CLOEXEC))
  for stream in [STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO] { dup2(null.raw, stream) }
  agent.run()
} catch { fail(KeyGateError(error).description) }
// Other threads may be inside libraries that `exit` would tear down.
_exit(0)
