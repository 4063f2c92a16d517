import KeyGateEnrollment
import KeyGateKeys
import KeyGateProof

// The fingers of an attached key, enrolled or not. The key's PIN comes from `pinPrompt` or
// `pinProvider`, and a wrong one costs an attempt.
extension KeyGateContext {
  /// The fingers that the attached key knows, as `keygate fingerprint list` shows them.
  public func fingerprints() async throws(KeyGateError) -> [Fingerprint] {
    try await perform { try $0.fingers.list(for: $0.caller()) }
  }

  /// Teaches the attached key a finger, as `keygate fingerprint add` does. The key must have a PIN.
  /// If the task is cancelled, the key keeps nothing of the finger.
  /// - Parameters:
  ///   - name: Up to 64 bytes. A key that refuses it keeps the finger with no name.
  ///   - onSample: Told of each press of the finger, off the main actor.
  @discardableResult
  public func addFingerprint(
    named name: String? = nil, onSample: @escaping @Sendable (FingerprintSample) -> Void = { _ in }
  ) async throws(KeyGateError) -> Fingerprint {
    try await perform { try $0.fingers.add(named: name, for: $0.caller(), onSample: onSample) }
  }

  /// Has the attached key forget a finger, as `keygate fingerprint remove` does.
  /// - Parameters:
  ///   - name: As ``fingerprints()`` gives it.
  ///   - evenIfNeeded: Remove a last finger although something has the policy `fingerprint`.
  /// - Returns: The fingers that are left.
  @discardableResult
  public func removeFingerprint(named name: String, evenIfNeeded: Bool = false)
    async throws(KeyGateError) -> [Fingerprint]
  {
    try await perform {
      try $0.fingers.remove(named: name, evenIfNeeded: evenIfNeeded, for: $0.caller())
    }
  }
}

extension ContextCall {
  fileprivate var fingers: FingerprintManager {
    FingerprintManager(engine, notify: context.host.onKeyChange)
  }
}
