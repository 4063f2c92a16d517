import KeyGateOS
import KeyGateProof

/// Asks the person for a key's PIN.
///
/// Throw `CancellationError` when the person declines. The task of each call is cancelled if the
/// request ends first.
public protocol PINPrompt: Sendable {
  /// Whether to ask again after a wrong PIN, until the attempts run out. The default is true.
  var asksAgain: Bool { get }

  /// The PIN that the person types. An answer after `deadline` is not used.
  func pin(for request: PINRequest, by deadline: ContinuousClock.Instant) async throws
    -> SecretBytes

  /// Whether the person agrees to spend one of the key's last two tries. The default is no.
  func confirmLastTry(for request: PINRequest, by deadline: ContinuousClock.Instant) async throws
    -> Bool
}

extension PINPrompt {
  public var asksAgain: Bool { true }

  public func confirmLastTry(for: PINRequest, by: ContinuousClock.Instant) async throws -> Bool {
    false
  }
}

/// A context's `pinProvider`.
struct ProvidedPIN: PINPrompt {
  let provide: @Sendable (PINRequest) async -> SecretBytes?

  func pin(for request: PINRequest, by: ContinuousClock.Instant) async throws -> SecretBytes {
    guard let pin = await provide(request) else { throw KeyGateError.cancelled }
    return pin
  }
}
