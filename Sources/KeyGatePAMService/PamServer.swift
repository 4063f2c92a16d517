import CLinux
import Glibc
import KeyGateModel
import KeyGateOS
import KeyGateWire
import Synchronization

/// Gives each connection a thread of its own, within limits that keep room for every other user.
package final class PamServer: Sendable {
  package static let connectionsPerUser = 8
  private static let connectionsForRoot = 64
  private static let connectionsForAllUsers = 256

  private let judge: PamJudge
  private let connections = Mutex<[uid_t: Int]>([:])

  package init(_ judge: PamJudge) { self.judge = judge }

  /// Serves until nobody has connected for `idleLimit`, or for good.
  package func run(on listener: Descriptor, idleLimit: Duration?) {
    while true {
      if waitForInput(on: [listener.raw], for: idleLimit).isEmpty {
        if idleLimit != nil, connections.withLock(\.isEmpty) { return }
        continue
      }
      do {
        let flags = Int32(SOCK_CLOEXEC.rawValue)
        try admit(PamConnection(Descriptor(accept4(listener.raw, nil, nil, flags))))
      } catch {
        judge.log("cannot take a connection: \(KeyGateError(error).message)")
        usleep(100_000)  // a shortage of descriptors or threads must not become a busy loop
      }
    }
  }

  /// Serves the connection in the background, or drops it if its user has too many.
  package func admit(_ connection: PamConnection) throws {
    let user = connection.user
    guard takePlace(for: user) else {
      connection.socket.discard()
      return judge.logRefusal(
        "dropped a peer with too many connections: peer_uid=\(user)", of: connection)
    }
    do {
      try WorkerThread { [self] in
        judge.serve(connection)
        connection.socket.discard()
        leavePlace(of: user)
      }.detach()
    } catch {
      leavePlace(of: user)
      throw error
    }
  }

  private func takePlace(for user: uid_t) -> Bool {
    connections.withLock { counts in
      let allUsers = counts.values.reduce(0, +) - counts[0, default: 0]
      let own = counts[user, default: 0]
      let hasRoom =
        user == 0
        ? own < Self.connectionsForRoot
        : own < Self.connectionsPerUser && allUsers < Self.connectionsForAllUsers
      if hasRoom { counts[user] = own + 1 }
      return hasRoom
    }
  }

  private func leavePlace(of user: uid_t) {
    connections.withLock { $0[user] = $0[user].flatMap { $0 > 1 ? $0 - 1 : nil } }
  }
}
