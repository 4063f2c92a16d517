import Glibc
import Synchronization

/// What a key keeps while it is unplugged, shared between its owner and its thread.
final class Memory: Sendable {
  static let pinTries = 8
  static let fingerprintTries = 3

  static var clockCount: UInt32 {
    UInt32(truncatingIfNeeded: Int(Duration(reading: CLOCK_REALTIME) / .milliseconds(10)))
  }

  struct Contents {
    var configuration: VirtualKey.Configuration
    var record = VirtualKey.Record()
    var pinTries = Memory.pinTries
    var fingerprintTries = Memory.fingerprintTries
    var residentCredentials: [ResidentCredential] = []
    /// The fingers that were learnt or named here. See `fingers`.
    fileprivate var learntFingers: [Finger] = []
    /// Starts high enough to leave room for going back.
    var counter: UInt32 = 100
    var lastClockCount = Memory.clockCount
    /// The last honest assertions, for replaying. Silent ones are kept apart from the others.
    var lastAssertions: [Bool: Assertion] = [:]

    /// A key that is configured to know a finger starts with one that has no name.
    var fingers: [Finger] {
      get {
        guard configuration.hasFingerprint else { return [] }
        return learntFingers.isEmpty ? [Finger(id: [0, 0])] : learntFingers
      }
      set {
        learntFingers = newValue
        guard newValue.isEmpty == configuration.hasFingerprint else { return }
        configuration.fingerprint = newValue.isEmpty ? .notEnrolled : .match
      }
    }
  }

  private let contents: Mutex<Contents>
  private let uniqueSecret = Crypto.random(32)

  init(_ configuration: VirtualKey.Configuration) {
    contents = Mutex(Contents(configuration: configuration))
  }

  var configuration: VirtualKey.Configuration { update { $0.configuration } }

  /// The root of every credential.
  var secret: Bytes { configuration.seed.map { Crypto.sha256(Bytes($0.utf8)) } ?? uniqueSecret }

  func update<Result: Sendable>(_ body: (inout Contents) -> Result) -> Result {
    contents.withLock { body(&$0) }
  }
}
