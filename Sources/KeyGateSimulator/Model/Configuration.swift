import KeyGateProof

extension VirtualKey {
  /// What a key is and does. The default is a CTAP 2.1 key with no PIN that is touched at once.
  public struct Configuration: Sendable {
    public var kind = Kind.ctap21
    public var touch = Touch.now
    /// The key's PIN. A client that sets or changes the PIN changes this too.
    public var pin: String?
    public var fingerprint = Fingerprint.noSensor
    /// Keys with one seed accept each other's credentials, in any process. Nil is a unique key.
    public var seed: String?

    /// The USB product string, read when the key is plugged in.
    package var productName = Array("KeyGate Virtual Key".utf8)
    /// Sixteen bytes that name the model.
    package var aaguid = Array("KeyGateVirtual01".utf8)
    /// How long the key blinks before it gives up.
    package var touchTimeout = Duration.seconds(30)
    package var algorithms: [Algorithm] = [.es256, .edDSA]
    package var attestation = Attestation.packedCertificate
    package var counter = Counter.rising

    package var supportsPIN = true
    /// Nil offers protocol 1 on CTAP 2.0, and both on CTAP 2.1.
    package var pinProtocols: [PINProtocol]?
    package var minPINLength = 4
    package var forcePINChange = false
    /// CTAP 2.1 only. Without it, a finger is asked for by the `uv` option, as on CTAP 2.0.
    package var pinUvAuthToken = true
    /// CTAP 2.1 only. Without it, a key that has a PIN needs it to make any credential.
    package var makeCredUvNotRqd = true
    package var alwaysUv = false
    package var sensor = Sensor()
    /// It has no button. Being powered by a reader counts as one touch.
    package var isCard = false
    /// Without it the card is of another kind, such as a bank's.
    package var hasFIDOApplet = true
    /// What getInfo says in place of the usual. See `Declaration.apply`.
    var declaration: Declaration?

    /// It takes the option `rk`, and lists those credentials for whoever has its PIN.
    package var listsResidentCredentials = false
    package var hmacSecret = true
    package var credProtect = CredProtect.supported
    package var limits = Limits()
    /// Pads new credential IDs, which otherwise take 63 bytes, or 287 for RS256.
    package var minCredentialIDLength = 0
    /// Leaves the credential out of the reply when the allow list had one entry.
    package var omitsSoleCredential = false

    package var habits = Habits()
    package var responsiveness = Responsiveness.normal
    package var latency = Latency()
    /// Applies to every assertion, silent ones included.
    package var lie: Lie?

    // Hooks run on the key's thread with no lock held, so they may use the key. Capture it weakly.

    /// Called once a request is recorded and before it is acted on.
    package var onRequest: (@Sendable (Request) -> Void)?
    /// Replaces a reply's payload. A CTAP2 payload starts with its status byte.
    package var rewriteReply: (@Sendable (Request, [UInt8]) -> [UInt8])?
    /// Replaces each outgoing 64-byte HID report with any number of reports.
    package var rewriteReport: (@Sendable ([UInt8]) -> [[UInt8]])?

    public init() {}

    var offeredPINProtocols: [PINProtocol] {
      pinProtocols ?? (kind == .ctap21 ? [.two, .one] : [.one])
    }
    var hasTokenPermissions: Bool { (kind == .ctap21 || declaration != nil) && pinUvAuthToken }
    var reportsAlwaysUv: Bool { alwaysUv || (habits.locksUntilPIN && hasPIN) }
    var takesConfigCommand: Bool { kind == .ctap21 && hasTokenPermissions }
    var bioCommands: [BioCommand] {
      guard fingerprint != .noSensor, !habits.verifiesOnScreen else { return [] }
      return sensor.commands ?? (kind == .ctap21 ? [.standard, .preview] : [.preview])
    }
    var hasPIN: Bool { supportsPIN && pin != nil }
    var hasFingerprint: Bool {
      habits.verifiesOnScreen || (fingerprint != .noSensor && fingerprint != .notEnrolled)
    }
  }

  /// The version of the protocol that a key speaks.
  public enum Kind: Sendable, CaseIterable {
    /// Speaks U2F alone: no PIN, no extensions, ES256.
    case u2f
    /// Asks for a touch before it admits that a credential is not its own.
    case ctap20
    /// Answers a foreign credential with no touch.
    case ctap21
  }

  /// What the person does when the key blinks.
  public enum Touch: Sendable, Equatable {
    case now
    case after(Duration)
    /// Nothing, until ``VirtualKey/touch()`` is called or the key gives up after 30 seconds.
    case manual
    /// Refuses on the key. U2F has no way to say so, and keeps blinking.
    case decline
    /// Nothing, and the key gives up at once. A U2F key keeps blinking.
    case timeOut

    /// The same as ``manual``, for a test that never calls ``VirtualKey/touch()``.
    public static let never = manual
  }

  /// The sensor, and the finger that a touch puts on it.
  public enum Fingerprint: Sendable, CaseIterable {
    case noSensor, notEnrolled, match
    /// The third miss blocks the sensor until the right PIN is given.
    case miss
    /// Blocked whatever the count of tries says.
    case blocked
    /// No finger comes, though plain touches still do.
    case neverPresented
  }

  /// How the sensor learns a finger.
  package struct Sensor: Sendable {
    /// Nil is the preview's command on CTAP 2.0, and both on CTAP 2.1.
    package var commands: [BioCommand]?
    package var samplesPerFinger = 4
    package var capacity = 5
    package var longestName = 64
    /// CTAP's statuses for the next samples, each used once. The samples after those are good.
    package var nextSamples: [Int] = []
  }

  /// The two forms of authenticatorBioEnrollment.
  package enum BioCommand: Sendable, CaseIterable { case standard, preview }

  /// A signature scheme, by its COSE number.
  package enum Algorithm: Int, Sendable, CaseIterable {
    case es256 = -7
    case edDSA = -8
    case rs256 = -257
  }

  /// A version of CTAP's PIN/UV auth protocol.
  package enum PINProtocol: Int, Sendable, CaseIterable {
    case one = 1
    case two = 2
  }

  /// The statement that comes with a new credential.
  package enum Attestation: Sendable, CaseIterable { case packedSelf, packedCertificate, none }
  /// How the signature counter moves.
  package enum Counter: Sendable { case rising, alwaysZero }
  /// How the key treats CTAP's credProtect extension.
  package enum CredProtect: Sendable { case unsupported, supported, forcesLevel3 }

  /// Limits are enforced whether or not getInfo advertises them. Nil is no limit.
  package struct Limits: Sendable {
    package var maxCredentialCountInList: Int? = 8
    /// Raised to fit the key's own credentials.
    package var maxCredentialIdLength: Int? = 128
    package var maxMsgSize: Int? = 1200
    package var areAdvertised = true
    /// The limit on an id is not raised, so the key may refuse a credential that it has made.
    package var holdsOwnIdsToLimit = false
  }

  /// Whether the key answers.
  package enum Responsiveness: Sendable, Equatable {
    case normal
    /// Answers nothing.
    case hung
    /// Answers nothing from this command on, until it is replugged.
    case hangs(at: Command)
    /// Answers all but INIT with "channel busy", as when another program is using it.
    case busy
  }

  /// The time that the key takes for each HID report and each signature.
  package struct Latency: Sendable, Equatable {
    package var perReport: Duration
    package var perSignature: Duration

    package init(perReport: Duration = .zero, perSignature: Duration = .zero) {
      self.perReport = perReport
      self.perSignature = perSignature
    }

    /// The benchmarks' model of a key. It is not a measurement of hardware.
    package static let benchmark = Self(
      perReport: .milliseconds(2), perSignature: .milliseconds(50))
  }

  /// A way to falsify an assertion. All but the first carry a valid signature.
  package enum Lie: Sendable, CaseIterable {
    case badSignature, noPresenceFlag, noVerificationFlag, otherRelyingParty
    /// Repeats the last honest assertion; with none yet, answers honestly.
    case replay
    case counterGoesBack
  }
}
