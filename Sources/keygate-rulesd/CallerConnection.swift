import KeyGateMonitor
import KeyGateOS
import KeyGateProof
import KeyGateRules
import KeyGateWire

/// The service's end of one caller's socket. Who the caller is comes from the kernel.
struct CallerConnection {
  /// How long a caller may take over a message.
  private static let patience = Duration.seconds(5)

  let channel: Channel
  let account: Account
  let requester: Requester
  /// Fires when the caller goes away, or the service is stopped.
  var departure: Cancellation { causes.cancellation }

  private let causes: CombinedCancellation
  private let stop: Cancellation

  init(_ channel: Channel) throws {
    guard let account = Account(id: channel.peerUser) else {
      throw KeyGateError(
        .notAllowed, "User \(channel.peerUser) has no name, so no rule can list it.",
        hint: "Ask from an account that `id` can name.")
    }
    self.channel = channel
    self.account = account
    // Every command runs in the root folder.
    requester = Requester(process: channel.peer, folder: Array("/".utf8))
    stop = try Descendants.takeCharge()
    causes = try CombinedCancellation()
    try causes.include(stop)
    try causes.includeHangUp(of: channel.socket)
  }

  /// The caller's request is JSON, so a reader turns it into fields. They begin with a `RuleRequestKind`.
  func receiveRequest(through sandbox: any Sandbox) throws -> Fields {
    // A connection that says nothing costs no child.
    let request = try channel.receiveParts(by: .now + Self.patience, stop)
    let reader = try sandbox.start(.reader)
    reader.send(parts: request)
    return try reader.result(departure)
  }

  /// Nil if the call has no forwarded agent.
  func receiveAgent(of call: RuleCall) throws -> Descriptor? {
    call.hasAgent ? try channel.socket.receiveSocket(by: .now + Self.patience) : nil
  }

  /// Nil if the caller has gone, or sends anything else.
  func receiveSignal() -> RelayedSignal? {
    let signals = RelayedSignal.allCases.map(RuleNotice.signal)
    let answer = try? channel.receive(oneOf: signals, by: .now + Self.patience, stop)
    guard case .signal(let signal) = answer?.message else { return nil }
    return signal
  }
}
