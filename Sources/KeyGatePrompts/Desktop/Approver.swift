import KeyGateMessages
import KeyGateOS
import KeyGateProof
import KeyGateStore
import KeyGateWire

/// The terminal that runs `keygate approve`, as one request with no terminal sees it.
package final class Approver {
  package static let waiting = "Waiting for an answer in the terminal that runs `keygate approve`."

  private let socket: UserSocket
  private let stops: CombinedCancellation
  /// Nil until the request has been shown there.
  private(set) var place: RelayedPlace?

  /// Nil unless `keygate approve` runs. If it ends during the request, that fires `stops`.
  init?(cancelling stops: CombinedCancellation) {
    guard let socket = try? UserSocket.approve(), socket.connect() != nil else { return nil }
    self.socket = socket
    self.stops = stops
  }

  /// Shows the request. With `needingConsent`, it returns only if the person says yes.
  func show(_ prompt: Prompt, needingConsent: Bool) throws {
    guard let channel = socket.connect() else {
      if needingConsent { throw KeyGateError.notApproved(wasRefused: false) }
      return
    }
    let place = RelayedPlace(.desktop, over: channel, patience: .seconds(1), stops.cancellation)
    self.place = place
    place.begin(prompt)
    guard needingConsent else { return }
    place.asksForConsent = true
    try place.awaitConsent()
    try stops.includeHangUp(of: channel.socket)
  }
}

extension UserSocket {
  package static func approve() throws -> UserSocket {
    UserSocket(named: "approve-2", in: try Locations.user().runtimeFolder())
  }
}
