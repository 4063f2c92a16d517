import KeyGateOS
import KeyGateProof

/// The kinds of place where a request can be shown, in the order in which they are asked for a PIN.
package enum PlaceKind: Comparable, Sendable {
  /// The terminal that the request was made on.
  case terminal
  /// `keygate approve`, and the desktop's notices.
  case desktop
  /// A pinentry or an askpass program.
  case dialog
  /// ssh's terminal, on which a server can draw too.
  case sharedTerminal
  /// A program's stderr or its protocol, which no person is known to read.
  case output
}

/// One place where a request is shown. Most can only show it.
package protocol PromptPlace {
  var kind: PlaceKind { get }
  func begin(_ prompt: Prompt)
  func report(_ progress: AuthenticationProgress)

  /// Whether the person must say yes here before a key blinks.
  var asksForConsent: Bool { get }
  /// Says that the person is being asked in another place.
  func showWaitForConsent()
  func awaitConsent() throws

  /// Nil, or the error `pinUnavailable`, passes the question to the next place.
  func pin(for request: PINRequest, by deadline: ContinuousClock.Instant) throws -> SecretBytes?
  /// Whether a person types here, who can correct a wrong PIN.
  var asksForPINAgain: Bool { get }
  func confirmLastTry(for request: PINRequest, by deadline: ContinuousClock.Instant) throws -> Bool
}

extension PromptPlace {
  package var asksForConsent: Bool { false }
  package func showWaitForConsent() {}
  package func awaitConsent() {}
  package func pin(for: PINRequest, by: ContinuousClock.Instant) -> SecretBytes? { nil }
  package var asksForPINAgain: Bool { false }
  package func confirmLastTry(for: PINRequest, by: ContinuousClock.Instant) -> Bool { false }
}

/// The one choice of where a request is shown and a PIN is typed: it is shown in every place that
/// it has, and the PIN comes from the first place that can ask for it.
// Unchecked because only the thread that makes the request calls it.
package final class Prompter: Interaction, @unchecked Sendable {
  /// Called when the request has its turn. It throws if the person is not to be asked after all.
  package var beforeConsent: () throws -> Void = {}
  private let places: [any PromptPlace]
  /// The position of the place that gave the last PIN.
  private var answering = 0

  package init(_ places: [(any PromptPlace)?]) {
    self.places = places.compactMap { $0 }.sorted { $0.kind < $1.kind }
  }

  package func begin(_ prompt: Prompt) {
    for place in places { place.begin(prompt) }
  }

  package func report(_ progress: AuthenticationProgress) {
    for place in places { place.report(progress) }
  }

  package func showWaitForConsent() {
    for place in places { place.showWaitForConsent() }
  }

  package func awaitConsent() throws {
    try beforeConsent()
    if places.contains(where: \.asksForConsent) { showWaitForConsent() }
    for place in places { try place.awaitConsent() }
  }

  package func pin(for request: PINRequest, by deadline: ContinuousClock.Instant) throws
    -> SecretBytes
  {
    var failure = KeyGateError.pinUnavailable("there is no terminal")
    for (position, place) in places.enumerated() {
      do {
        guard let pin = try place.pin(for: request, by: deadline) else { continue }
        answering = position
        return pin
      } catch let error as KeyGateError where error.code == .pinUnavailable {
        failure = error
      }
    }
    throw failure
  }

  package var asksForPINAgain: Bool { places[answering...].contains(where: \.asksForPINAgain) }

  package func confirmLastTry(for request: PINRequest, by deadline: ContinuousClock.Instant) throws
    -> Bool
  {
    try places.contains { try $0.confirmLastTry(for: request, by: deadline) }
  }
}
