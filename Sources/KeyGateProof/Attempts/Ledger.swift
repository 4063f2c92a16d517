import KeyGateOS

/// `state.json`: what changes with use. It is apart from the keys, which an unlock never rewrites.
package struct Ledger: StoredDocument, Equatable {
  /// A key's latest signature.
  package struct Use: Codable, Equatable, Sendable {
    /// The `KeyRecord.id`.
    package let key: String
    package let counter: UInt32
    package let time: Int64
    /// The `KeyNode.plugID` that answered.
    package let plug: String
    package var habit: ModelHabit?
    /// Whether the key took a finger when it last verified the person.
    package var tookFinger: Bool?

    package init(key: String, counter: UInt32, time: Int64, plug: String) {
      self.key = key
      self.counter = counter
      self.time = time
      self.plug = plug
    }
  }

  package static let currentVersion = 1
  package static let remedy =
    "Delete it. It holds only attempts and counters, so keys and secrets stay."
  package var version = currentVersion
  package var attempts = Attempts()
  /// A second count, of the failures of callers with no terminal. Their missed touches count only
  /// here, and its lockout holds only for them.
  package var background: Attempts?
  /// Most recent first. The order does not depend on the clock.
  package var uses: [Use] = []
  /// By `KeyRecord.id`, the shape of the PIN that each key last accepted.
  package var pinShapes: [String: PINShape]?

  package init() {}

  package var isSound: Bool { attempts.isSound && background?.isSound != false }

  /// A caller in the background gets the worse of the two counts.
  package func status(for origin: Origin, at now: Moment, under settings: Settings) -> AttemptStatus
  {
    let everyones = attempts.status(at: now, under: settings)
    guard origin == .background, var own = background?.status(at: now, under: settings),
      own.remaining < everyones.remaining
    else { return everyones }
    own.isForBackground = true
    return own
  }

  package mutating func failInBackground(at now: Moment, under settings: Settings) {
    background = background ?? Attempts()
    background?.fail(at: now, under: settings)
  }

  package mutating func restoreAttempts() {
    attempts.restore()
    background = nil
  }

  package func lastUse(of key: KeyRecord) -> Use? { uses.first { $0.key == key.id } }

  package mutating func record(_ use: Use) { uses = [use] + uses.filter { $0.key != use.key } }
}
