import Glibc
import KeyGateOS
import KeyGateProcess
import KeyGateWire

/// Gives each connection a process of its own. The process that listens then needs no thread, reads
/// nothing from a server and is safe to fork.
struct ConnectionWorkers {
  /// One server's connections all come from one ssh, so no server can use up the rest.
  private static let limitForOnePeer = 16
  private static let limit = 512

  /// The peer of each worker.
  private var peers: [pid_t: pid_t] = [:]

  /// Past a limit, the connection is dropped. The worker first closes `listening`.
  mutating func start(
    for channel: Channel, closing listening: [Int32], _ work: @escaping () -> Void
  ) {
    guard peers.count < Self.limit,
      peers.values.count(where: { $0 == channel.peer }) < Self.limitForOnePeer
    else { return }
    let worker = try? forkWorker {
      for descriptor in listening { close(descriptor) }
      CoreDumps.forbidForGood()
      work()
    }
    if let worker { peers[worker] = channel.peer }
  }

  mutating func noteEnd(of child: pid_t) { peers[child] = nil }
}
