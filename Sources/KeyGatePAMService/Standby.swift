import Glibc
import KeyGateOS
import KeyGateProof
import KeyGateWire
import Synchronization

/// Makes the lockers that wait in parallel step aside for each request that a person made.
///
/// They wait for as long as the screen is locked, and would otherwise keep the key from a login
/// or a sudo on another console.
final class Standby: Sendable {
  private struct State {
    var waiters: [Channel] = []
    var requests = 0
  }

  private static let pause = Duration.milliseconds(20)

  private let state = Mutex(State())

  /// Such a locker waits in case someone comes, so a round with no touch is no refusal to log.
  static func prepare(_ caller: inout Caller) {
    caller.patience = .forEverything
    caller.isRefusal = { ![.timedOut, .cancelled].contains($0.code) }
  }

  func hasWaiter(of user: uid_t) -> Bool {
    state.withLock { $0.waiters.contains { $0.peerUser == user } }
  }

  /// Runs `body` once no request is under way. The next request cancels it.
  func wait<Value>(
    as connection: Channel, _ cancellation: Cancellation, _ body: () throws -> Value
  ) throws -> Value {
    while !admit(connection) { try cancellation.sleep(for: Self.pause) }
    defer { state.withLock { $0.waiters.removeAll { $0.socket.raw == connection.socket.raw } } }
    return try body()
  }

  /// Runs `body` once the waiters have let go of the key, and keeps them away meanwhile.
  func interrupt<Value>(
    for service: String, _ cancellation: Cancellation, _ body: () throws -> Value
  ) throws -> Value {
    state.withLock { state in
      state.requests += 1
      guard state.requests == 1 else { return }
      let notice = "The key is now being asked for \(service.shortened(to: 40).quoted)."
      for waiter in state.waiters {
        waiter.send(frame: Frame(.error, text: notice))
        // That makes the socket readable, which cancels its request. The verdict can still go out.
        shutdown(waiter.socket.raw, Int32(SHUT_RD))
      }
    }
    defer { state.withLock { $0.requests -= 1 } }
    let deadline = ContinuousClock.now + .seconds(5)
    while .now < deadline, state.withLock({ !$0.waiters.isEmpty }) {
      try cancellation.sleep(for: Self.pause)
    }
    return try body()
  }

  private func admit(_ connection: Channel) -> Bool {
    state.withLock { state in
      if state.requests == 0 { state.waiters.append(connection) }
      return state.requests == 0
    }
  }
}
