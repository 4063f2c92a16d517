import KeyGateOS
import KeyGateProof

/// Carries libfido2's messages to one key, over USB or through a card reader.
protocol KeyLink: AnyObject {
  var state: LinkState { get }
  /// Has a `fido_dev_t` send its messages here, once it is opened with this link's `address`.
  func attach(to device: OpaquePointer?) throws
  /// Answers the next getInfo from the one that opening the key made, which saves a round trip.
  func replayInfo()
  /// For a bug report.
  func describeTransport(of device: OpaquePointer?) -> String
}

extension KeyLink {
  /// The path is all that libfido2 hands to its `open`, so that carries the link's address.
  var address: String { String(UInt(bitPattern: Unmanaged.passUnretained(self).toOpaque())) }
}

/// The reverse of `KeyLink.address`.
func linkAtAddress(_ path: UnsafePointer<CChar>?) -> UnsafeMutableRawPointer? {
  UInt(String(cString: path!)).flatMap(UnsafeMutableRawPointer.init(bitPattern:))
}

/// What a link is told of a libfido2 call, and what it finds out that libfido2 does not report.
final class LinkState {
  private static let bioPreviewCommand: UInt8 = 0x40
  private static let bioCommand: UInt8 = 0x09

  private(set) var cancellation: Cancellation
  /// Why the link gave up. Once set, nothing more is sent until `beginCall` forgives it.
  private(set) var failure: KeyGateError?
  /// What became of a PIN in the current call.
  private(set) var pinStatus = PINStatus.notSent
  /// Whether the key said, in the current call, that it waits for a person.
  private(set) var hasWaitedForPerson = false
  /// Cancels a request if the key starts to wait for a person.
  var forbidsWaiting = false
  /// When a key that needs no person must have answered.
  var deadline: ContinuousClock.Instant?
  /// Called when the key says that it waits for a person.
  var onWaitingForPerson: () -> Void = {}
  /// The key takes CTAP 2.1's command for fingerprints, and perhaps not the preview's.
  var hasStandardBioCommand = false

  init(_ cancellation: Cancellation) { self.cancellation = cancellation }

  /// Marks the start of a libfido2 call. A key that was busy may be asked again.
  func beginCall() {
    pinStatus = .notSent
    hasWaitedForPerson = false
    if failure?.code == .keyBusy { failure = nil }
  }

  /// Lets the calls of `body` through after a failure or a cancel, for `limit`, to undo what was begun.
  func cleaningUp(within limit: Duration, _ body: () -> Void) {
    guard let never = try? Cancellation() else { return }
    let before = (cancellation, failure, deadline)
    defer { (cancellation, failure, deadline) = before }
    (cancellation, failure, deadline) = (never, nil, .now + limit)
    body()
  }

  /// Notes a CTAP2 message as it leaves. `message` starts at the command byte.
  func beginCommand(_ message: inout ArraySlice<UInt8>) -> CTAPCommand {
    // Older releases of libfido2 know only the preview's number. The rest of the message is the same.
    if hasStandardBioCommand, message.first == Self.bioPreviewCommand {
      message[message.startIndex] = Self.bioCommand
    }
    let command = CTAPCommand(message)
    // libfido2 goes on to another command only with the token that a right PIN earns.
    if command == .carriesPIN {
      pinStatus = .sent
    } else if pinStatus == .sent, command == .other {
      pinStatus = .accepted
    }
    return command
  }

  func noteWaitForPerson() {
    hasWaitedForPerson = true
    onWaitingForPerson()
  }

  /// Takes one step of I/O, unless the link has given up.
  func succeeds(_ step: () throws -> Void, orElse giveUp: () -> Void = {}) -> Bool {
    guard failure == nil else { return false }
    do { try step() } catch {
      failure = KeyGateError(error)
      giveUp()
    }
    return failure == nil
  }
}
