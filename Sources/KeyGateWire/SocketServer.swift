import Glibc
import KeyGateOS
import Synchronization

/// Gives each connection a thread of its own, within limits that keep room for every other user.
package final class SocketServer: Sendable {
  /// How many connections are served at once.
  package struct Limits: Sendable {
    package let perUser: Int
    package let forRoot: Int
    /// Root's own do not count against this.
    package let forAllUsers: Int

    package init(perUser: Int, forRoot: Int, forAllUsers: Int) {
      self.perUser = perUser
      self.forRoot = forRoot
      self.forAllUsers = forAllUsers
    }
  }

  package typealias Handler = @Sendable (Channel) -> Void

  private let limits: Limits
  private let serve: Handler
  private let refuse: Handler
  private let onLeaving: @Sendable () -> Void
  private let connections = Mutex<[uid_t: Int]>([:])

  /// `refuse` is for a peer past the limits, and must not wait.
  package init(
    _ limits: Limits, serve: @escaping Handler, refuse: @escaping Handler = { _ in },
    onLeaving: @escaping @Sendable () -> Void = {}
  ) {
    self.limits = limits
    self.serve = serve
    self.refuse = refuse
    self.onLeaving = onLeaving
  }

  package var isIdle: Bool { connections.withLock(\.isEmpty) }

  /// Serves the connection in the background, or drops it if there are too many.
  package func admit(_ channel: Channel) throws {
    guard takePlace(for: channel.peerUser) else {
      refuse(channel)
      return channel.socket.discard()
    }
    do {
      try WorkerThread { [self] in
        serve(channel)
        leave(channel)
      }.detach()
    } catch {
      leave(channel)
      throw error
    }
  }

  private func takePlace(for user: uid_t) -> Bool {
    connections.withLock { counts in
      let allUsers = counts.values.reduce(0, +) - counts[0, default: 0]
      let own = counts[user, default: 0]
      let hasRoom =
        user == 0 ? own < limits.forRoot : own < limits.perUser && allUsers < limits.forAllUsers
      if hasRoom { counts[user] = own + 1 }
      return hasRoom
    }
  }

  private func leave(_ channel: Channel) {
    channel.socket.discard()
    let user = channel.peerUser
    connections.withLock { $0[user] = $0[user].flatMap { $0 > 1 ? $0 - 1 : nil } }
    onLeaving()
  }
}
