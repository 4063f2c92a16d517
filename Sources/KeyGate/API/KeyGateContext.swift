import KeyGateAdmin
import KeyGateEngine
import KeyGateModel
import KeyGateOS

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
  /// Told what the request is waiting for. It is called off the main actor.
  public var onProgress: @Sendable (AuthenticationProgress) -> Void = { _ in }
  /// Asks the person for the key's PIN; returning nil cancels. It is never asked for a key's
  /// last two tries, and its task is cancelled if the request ends first.
  public var pinProvider: (@Sendable (PINRequest) async -> SecretBytes?)?

  private let makeGate: @Sendable () throws -> Gate

  /// A context for the current user's files and the attached keys.
  public init() { self.init { try Gate(.user()) } }

  package init(gate: @escaping @Sendable () throws -> Gate) { makeGate = gate }

  /// Whether an enrolled key that can meet `policy` is attached, with no lockout. It needs no touch.
  public func canEvaluatePolicy(_ policy: Policy) async -> Bool {
    guard let availability = try? await availability(for: policy) else { return false }
    return availability.obstacle == nil
  }

  /// The same check as ``canEvaluatePolicy(_:)``, with the reason and the details.
  public func availability(for policy: Policy = .touch) async throws(KeyGateError) -> Availability {
    try await perform { try $0.gate.availability(for: policy, cancellation: $0.cancellation) }
  }

  /// The best that an attached, enrolled key can do.
  public var biometryType: BiometryType {
    get async { (try? await availability())?.biometryType ?? .none }
  }

  /// Asks for approval, and returns only after a verified signature by an enrolled key.
  /// - Parameter localizedReason: Why you ask. It is signed and logged; show it to the person.
  @discardableResult
  public func evaluatePolicy(_ policy: Policy, localizedReason: String) async throws(KeyGateError)
    -> Approval
  {
    try await perform {
      try $0.gate.authenticate(
        $0.request(localizedReason, policy: policy), with: $0, cancellation: $0.cancellation)
    }
  }

  /// The attempts left and any lockout. No key is asked.
  public func attemptStatus() async throws(KeyGateError) -> AttemptStatus {
    try await perform { try $0.gate.attemptStatus() }
  }

  /// Ends every grace window, as `keygate lock` does.
  public func lock() async throws(KeyGateError) { try await perform { try $0.gate.lock() } }

  /// Runs blocking work off the main actor and the cooperative pool.
  package func perform<Value: Sendable>(
    _ work: @escaping @Sendable (ContextCall) throws -> Value
  ) async throws(KeyGateError) -> Value {
    do {
      let cancellation = try Cancellation()
      return try await withTaskCancellationHandler {
        try await withCheckedThrowingContinuation { continuation in
          do {
            try WorkerThread {
              continuation.resume(
                with: Result { try work(ContextCall(self, makeGate(), cancellation)) })
            }.detach()
          } catch { continuation.resume(throwing: error) }
        }
      } onCancel: {
        cancellation.cancel()
      }
    } catch { throw KeyGateError(error) }
  }
}
