import KeyGateDoctor
import KeyGateEnrollment
import KeyGateKeys
import KeyGateOS
import KeyGatePAMEditor
import KeyGateProof
import KeyGateStore

/// Asks a person for approval on their security key. The counterpart of `LAContext`.
///
/// ```swift
/// let context = KeyGateContext()
/// if await context.canEvaluatePolicy(.touch) {
///   let approval = try await context.evaluatePolicy(.touch, localizedReason: "Open the diary")
///   print("Approved with", approval.keyName)
/// }
/// ```
///
/// It shares its keys, settings, attempts and log with the `keygate` command. Every call runs on
/// a thread of its own, and cancelling its task stops the key blinking.
public struct KeyGateContext: Sendable {
  /// The limit on each wait for a person, from 1 second to 1 hour. Nil takes it from the settings.
  public var timeout: Duration?
  /// Whether to wait for a key to be plugged in, instead of failing at once.
  public var waitsForKey = false
  /// Whether to wait out another request, a busy key and a lockout too, as `--wait` does.
  public var waitsForTurn = false
  /// The policy of a call that takes none, such as reading a secret. Nil takes it from the settings.
  public var policy: Policy?
  /// Why you ask, for a call that takes no reason. It is shown and signed beside the action.
  public var localizedReason: String?

  /// Told what each touch is about to approve. It is called off the main actor.
  public var onPrompt: @Sendable (Prompt) -> Void = { _ in }
  /// Told what the request is waiting for. It is called off the main actor.
  public var onProgress: @Sendable (AuthenticationProgress) -> Void = { _ in }
  /// Asks the person for the key's PIN; returning nil cancels. It is never asked for a key's
  /// last two tries, and its task is cancelled if the request ends first.
  public var pinProvider: (@Sendable (PINRequest) async -> SecretBytes?)?
  /// Takes the place of ``pinProvider``, and can also ask again and confirm a key's last tries.
  public var pinPrompt: (any PINPrompt)?

  package var host = Host()
  let locations: @Sendable () throws -> Locations
  let source: any AuthenticatorSource

  /// A context for the current user's files and the attached keys.
  public init() {
    self.init(source: LocalAuthenticators()) { try .user() }
    host.usesAgent = true
  }

  /// A context for the keys that PAM accepts for a user, as with `--system`. Its calls need root.
  public init(systemUser name: String) {
    self.init(source: LocalAuthenticators()) { .system(try Account(inSystemStore: name)) }
  }

  package init(
    source: any AuthenticatorSource, locations: @escaping @Sendable () throws -> Locations
  ) {
    self.source = source
    self.locations = locations
  }

  /// Whether an enrolled key that can meet `policy` is attached, with no lockout. It needs no touch.
  public func canEvaluatePolicy(_ policy: Policy) async -> Bool {
    guard let availability = try? await availability(for: policy) else { return false }
    return availability.obstacle == nil
  }

  /// The same check as ``canEvaluatePolicy(_:)``, with the reason and the details.
  public func availability(for policy: Policy = .touch) async throws(KeyGateError) -> Availability {
    try await perform { call in
      try AvailabilityCheck(call.engine).availability(
        for: policy, from: call.origin, cancellation: call.cancellation)
    }
  }

  /// The best that an attached, enrolled key can do.
  public var biometryType: BiometryType {
    get async { (try? await availability())?.biometryType ?? .none }
  }

  /// Asks for approval, and returns only after a verified signature by an enrolled key.
  /// - Parameters:
  ///   - policy: What the person must do.
  ///   - localizedReason: Why you ask. It is signed and logged; show it to the person.
  @discardableResult
  public func evaluatePolicy(_ policy: Policy, localizedReason: String) async throws(KeyGateError)
    -> Approval
  {
    var context = self
    context.policy = policy
    context.localizedReason = localizedReason
    return try await context.perform { call in
      try KeySession.begin(.unlock, for: call.caller(), on: call.engine).approve().approval
    }
  }

  /// The attempts left and any lockout. No key is asked.
  public func attemptStatus() async throws(KeyGateError) -> AttemptStatus {
    try await perform { try $0.engine.attempts.status(for: $0.origin) }
  }

  /// The same as a program with no terminal sees it.
  package func backgroundAttemptStatus() async throws(KeyGateError) -> AttemptStatus {
    try await perform { try $0.engine.attempts.status(for: .background) }
  }

  /// Ends a lockout and restores every attempt, as `keygate pam reset` does. It needs root.
  public func restoreAttempts() async throws(KeyGateError) {
    try await perform { call in
      try Account.requireRoot()
      if call.engine.locations.account != nil { try SystemStore().prepare() }
      try call.engine.attempts.restore()
    }
  }

  /// The person's settings.
  public func settings() async throws(KeyGateError) -> Settings {
    try await perform { $0.engine.settings }
  }

  /// Checks the whole set-up with no touch, as `keygate doctor` does.
  public func diagnose() async throws(KeyGateError) -> [Finding] {
    try await perform(needsSettings: false) { try $0.doctor.examine() }
  }

  /// What a bug report needs to say of each attached key.
  package func keyReports() async throws(KeyGateError) -> [KeyReport] {
    try await perform(needsSettings: false) { try $0.doctor.keyReports() }
  }
}
