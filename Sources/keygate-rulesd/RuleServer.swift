import CLinux
import Glibc
import KeyGateModel
import KeyGateOS
import KeyGateProcess
import KeyGateRules
import KeyGateWire

/// Gives each connection a process of its own. This one never reads from a caller, holds no secret
/// and starts no thread, so it is safe to fork and does not grow.
struct RuleServer {
  private static let requestsPerUser = 16
  private static let requestsForAllUsers = 256

  private let listener: Descriptor
  private let endings: HeldSignals
  private let keygate = DisplayProcess.findKeygate()
  /// The caller of each worker.
  private var workers: [pid_t: uid_t] = [:]

  init(on listener: Descriptor) throws {
    self.listener = listener
    endings = try HeldSignals([SIGCHLD])
    try systemCall { keygate_adopt_orphans() }
  }

  /// Serves until it has had nothing to do for `idleLimit`, or for good.
  mutating func run(idleLimit: Duration?) {
    while true {
      let limit = workers.isEmpty ? idleLimit : nil
      let ready = waitForInput(on: [listener.raw, endings.descriptor.raw], for: limit)
      if ready.isEmpty, limit != nil { return }
      endings.takeAll()
      collectWorkers()
      guard ready.contains(listener.raw) else { continue }
      do { try admitCaller() } catch {
        keygate_syslog(
          LOG_AUTHPRIV | LOG_ERR, "cannot serve a caller: \(KeyGateError(error).message)")
        usleep(100_000)  // a shortage of descriptors or processes must not become a busy loop
      }
    }
  }

  private mutating func admitCaller() throws {
    let socket = try Descriptor(accept4(listener.raw, nil, nil, Int32(SOCK_CLOEXEC.rawValue)))
    defer { socket.discard() }
    let caller = try Channel(toAnyUser: socket, limits: .narrow)
    if let refusal = refusal(of: caller.peerUser) {
      // A new socket has room for it, so this does not wait.
      try? caller.send(RuleNews.failed(RelayedError(refusal)))
      return
    }
    let worker = try forkWorker { [listener, keygate] in
      // The worker leaves by `_exit`, so nothing closes this twice.
      close(listener.raw)
      RuleWorker.serve(caller, keygate: keygate)
    }
    workers[worker] = caller.peerUser
  }

  /// A worker that was killed leaves its command's children to this process.
  private mutating func collectWorkers() {
    var status: Int32 = 0
    var mayHaveOrphans = false
    while case let child = waitpid(-1, &status, WNOHANG), child > 0 {
      if workers.removeValue(forKey: child) == nil || status != 0 { mayHaveOrphans = true }
    }
    if mayHaveOrphans { Children.killAll(but: Set(workers.keys)) }
  }

  private func refusal(of user: uid_t) -> KeyGateError? {
    let cause: String
    if workers.values.count(where: { $0 == user }) >= Self.requestsPerUser {
      cause = "You have \(Self.requestsPerUser) requests for rules under way, which is the limit."
    } else if workers.count >= Self.requestsForAllUsers {
      cause = "The rule service has \(Self.requestsForAllUsers) requests, which is its limit."
    } else {
      return nil
    }
    return KeyGateError(.limitExceeded, cause, hint: "Wait for one to end, then try again.")
  }
}
