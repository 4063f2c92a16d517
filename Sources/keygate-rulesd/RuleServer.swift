import CLinux
import Glibc
import KeyGateMonitor
import KeyGateOS
import KeyGateProof
import KeyGateRules
import KeyGateWire
import Synchronization

/// Listens while a rule exists, and gives each caller a worker. It reads nothing from a caller and
/// holds no secret. Each worker is started from the disk, so an upgrade applies from the next call.
final class RuleServer: Sendable {
  static let workerArgument = Array("--worker".utf8)
  private static let limits = SocketServer.Limits(perUser: 16, forRoot: 16, forAllUsers: 256)

  private let service: RootService
  private let program = programPath()
  private let workers = Mutex<Set<pid_t>>([])

  init(_ service: RootService) { self.service = service }

  func run() throws -> Never {
    try systemCall { keygate_adopt_orphans() }
    let server = SocketServer(
      Self.limits, serve: { self.serve($0) }, refuse: { Self.refuse($0, KeyGateError.tooManyCalls) }
    )
    let changes = try FileWatch()
    var listener: Descriptor?
    while true {
      changes.discardEvents()
      // The folders may be made, or replaced, at any time.
      for folder in ["/etc", "/etc/keygate", RuleFolder.path] {
        changes.add(folder, for: FileWatch.entries)
      }
      if RuleFolder.hasRules {
        listener = listener ?? service.listen()
      } else if listener.take() != nil {
        unlink(ServiceSocket.rules.path)
      }
      let ready = waitForInput(on: [changes.descriptor.raw, listener?.raw ?? -1], for: nil)
      if let listener, ready.contains(listener.raw) { service.accept(at: listener, for: server) }
    }
  }

  private func serve(_ caller: Channel) {
    var spawn = Spawn(program, arguments: [program, Self.workerArgument])
    spawn.descriptors = [caller.socket, nil, nil]
    do {
      let worker = try workers.withLock { try $0.insert(spawn.start()).memberAfterInsert }
      var status: Int32 = -1
      try systemCall { waitpid(worker, &status, 0) }
      workers.withLock { workers in
        workers.remove(worker)
        // A worker that was killed leaves its command's children to this process.
        if status != 0 { Descendants.endAll(but: workers, after: .zero) }
      }
    } catch { Self.refuse(caller, error) }
  }

  /// A new socket has room for it, so this does not wait.
  private static func refuse(_ caller: Channel, _ error: any Error) {
    try? caller.send(RuleReply.failed(RelayedError(error)))
  }
}

extension KeyGateError {
  fileprivate static let tooManyCalls = Self(
    .limitExceeded,
    "The rule service is at its limit: 16 requests under way for each user, and 256 in all.",
    hint: "Wait for one to end, then try again.")
}
