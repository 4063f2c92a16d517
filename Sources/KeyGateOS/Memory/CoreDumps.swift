import CLinux
import Glibc
import Synchronization

/// Keeps core dumps off while anything secret is in memory.
package enum CoreDumps {
  private static let state = Mutex((holders: 0, limit: rlimit(), wasDumpable: false))
  private static let resource = __rlimit_resource_t(RLIMIT_CORE.rawValue)

  /// For a service: no dump, no crash report, and no new tracer but root, from now on.
  package static func forbidForGood() {
    // Swift's crash reporter launches another program that reads this one's memory.
    for number in [SIGSEGV, SIGBUS, SIGILL, SIGTRAP, SIGFPE, SIGABRT, SIGQUIT] {
      signal(number, SIG_DFL)
    }
    suspend()
  }

  static func suspend() {
    state.withLock { state in
      state.holders += 1
      guard state.holders == 1 else { return }
      // The flag stops dumps piped to a collector; the limit is what `age` inherits.
      state.wasDumpable = keygate_is_dumpable() == 1
      keygate_set_dumpable(0)
      getrlimit(resource, &state.limit)
      var none = rlimit(rlim_cur: 0, rlim_max: state.limit.rlim_max)
      setrlimit(resource, &none)
    }
  }

  package static func resume() {
    state.withLock { state in
      state.holders -= 1
      guard state.holders == 0 else { return }
      setrlimit(resource, &state.limit)
      if state.wasDumpable { keygate_set_dumpable(1) }
    }
  }

  /// The limit that this process was started with.
  package static var startingLimit: rlimit {
    state.withLock { state in
      var limit = state.limit
      if state.holders == 0 { getrlimit(resource, &limit) }
      return limit
    }
  }

  /// Gives the limit back for the program about to replace this one. `execve` resets the flag.
  package static func restoreForExec() {
    var limit = startingLimit
    setrlimit(resource, &limit)
  }
}
