import KeyGate
import KeyGateModel
import KeyGateOS
import KeyGateWire

/// The terminal that runs `keygate approve`, as one request with no terminal sees it.
final class Approver {
  static let waiting = "Waiting for an answer in the terminal that runs `keygate approve`."

  private let socket: UserSocket
  private let stops: CombinedCancellation
  /// Nil until the request has been shown, or the person has said yes.
  private var channel: Channel?

  /// Nil unless `keygate approve` runs. If it ends during the request, that fires `stops`.
  init?(cancelling stops: CombinedCancellation) {
    guard let socket = try? UserSocket.approve(), socket.connect() != nil else { return nil }
    self.socket = socket
    self.stops = stops
  }

  /// Returns only if the person says yes.
  func awaitConsent(to prompt: Prompt) throws {
    let question = ApproveRequest.ask(
      lines: prompt.linesInFull, seconds: prompt.timeout.wholeSeconds)
    guard let channel = socket.connect() else { throw KeyGateError.notApproved("was not answered") }
    switch try ask(question, over: channel, by: .now + prompt.timeout)?.message {
    case .yes: break
    case .no: throw KeyGateError.notApproved("was refused")
    case .unanswered, nil: throw KeyGateError.notApproved("was not answered")
    }
    try stops.includeHangUp(of: channel.socket)
    self.channel = channel
  }

  /// Shows a request that is answered somewhere else. Best effort.
  func show(_ prompt: Prompt) {
    channel = socket.connect()
    tell(.show(lines: prompt.linesInFull))
  }

  /// Does nothing before the request has been shown, or the person has said yes.
  func tell(_ news: ApproveRequest) { try? channel?.send(news) }

  func pin(for request: PINRequest, by deadline: ContinuousClock.Instant) throws -> SecretBytes {
    let question = ApproveRequest.pin(
      keyName: request.keyName, triesLeft: request.triesLeft,
      seconds: (deadline - .now).wholeSeconds)
    guard let channel, let answer = try ask(question, over: channel, by: deadline),
      let pin = answer.secrets.first
    else { throw KeyGateError.pinTimedOut }
    return pin
  }

  func confirmLastTry(for request: PINRequest, by deadline: ContinuousClock.Instant) throws -> Bool
  {
    let question = ApproveRequest.confirmLastTry(
      keyName: request.keyName, triesLeft: request.triesLeft,
      seconds: (deadline - .now).wholeSeconds)
    return try channel.flatMap { try ask(question, over: $0, by: deadline) }?.message == .yes
  }

  /// Nil if no answer comes.
  private func ask(
    _ question: ApproveRequest, over channel: Channel, by deadline: ContinuousClock.Instant
  )
    throws -> Channel.Delivery<ApproveAnswer>?
  {
    do {
      try channel.send(question)
      // A moment longer than the question is shown, so that `approve` ends it and says why.
      return try channel.receive(ApproveAnswer.self, by: deadline + .seconds(1), stops.cancellation)
    } catch is SystemError { return nil }
  }

}
