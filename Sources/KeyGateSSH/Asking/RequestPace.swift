import FoundationEssentials
import Glibc
import KeyGateOS
import KeyGateRemote

/// Lets one connection's requests through one at a time, and pauses it after those that go unapproved.
/// The pause doubles, so a server that floods has the key for less and less of the time.
struct RequestPace {
  private struct State: Codable {
    var misses = 0
    var pausedUntil = 0.0
  }

  private static let longestPause = Duration.seconds(600)

  private let file: PrivateFile
  private let lock: PrivateFile

  init(in path: String) {
    file = PrivateFile(folder: PrivateFolder(path: path), name: "pace.json")
    lock = PrivateFile(folder: PrivateFolder(path: path), name: "pace.lock")
  }

  func pacing<Reply>(_ cancellation: Cancellation, _ ask: () throws -> Reply) throws -> Reply {
    let turn = try lock.openForWriting(O_RDWR)
    defer { withExtendedLifetime(turn) {} }
    while try !turn.tryLock() { try cancellation.sleep(for: .milliseconds(50)) }
    let stored = try file.read(limit: 1024)
    var state = try stored.map { try JSONDecoder().decode(State.self, from: Data($0)) } ?? State()
    let start = Moment.now().uptime
    guard start >= state.pausedUntil else { throw LaptopRefusal.slowed }
    do {
      let reply = try ask()
      if stored != nil { try file.remove() }
      return reply
    } catch {
      let end = Moment.now().uptime
      // The first miss is free.
      let factor = state.misses == 0 ? 0 : Double(1 << min(state.misses - 1, 20))
      state.pausedUntil = end + min(max(end - start, 1) * factor, Self.longestPause.seconds)
      state.misses += 1
      try state.json().withUnsafeBytes { try file.replace(with: $0) }
      throw error
    }
  }
}
