import CForking
import Glibc
import KeyGateOS

/// Runs `work` in a copy of this process, with every signal blocked. This process must have no other
/// thread at work.
package func forkWorker(_ work: @escaping () -> Void) throws(SystemError) -> pid_t {
  let worker = try systemCall { keygate_fork() }
  guard worker == 0 else { return worker }
  var all = sigset_t()
  sigfillset(&all)
  pthread_sigmask(SIG_BLOCK, &all, nil)
  // Swift's Mutex remembers each thread's id, which a fork changes. It would crash on this thread.
  nonisolated(unsafe) let work = work
  try? WorkerThread { work() }.join()
  _exit(0)
}
