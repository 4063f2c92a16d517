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
    /// Starts high enough to leave room for going back.
    var counter: UInt32 = 100
    var lastClockCount = Memory.clockCount
    /// The last honest assertions, for replaying. Silent ones are kept apart from the others.
    var lastAssertions: [Bool: Assertion] = [:]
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
