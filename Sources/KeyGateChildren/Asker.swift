import Glibc
import KeyGateKeyring
import KeyGateKeys
import KeyGateMonitor
import KeyGateOS
import KeyGateProof
import KeyGateRemote
import KeyGateStore
import KeyGateVault
import Synchronization

/// The child that talks to keys. Devices, prompts and the count of attempts are all the monitor's,
/// so each of those is a message here.
final class Asker: Sendable {
  private let monitor: MonitorLink
  private let mayAskAgain = Atomic(false)
  private let hasPrompted = Atomic(false)

  init(_ monitor: MonitorLink) { self.monitor = monitor }

  /// Returns the fields that `SandboxedAsker` reads.
  func answer(cards: AskerCards, agent: () throws -> Descriptor) throws -> [any Field] {
    let job = try monitor.channel.receive(AskerJob.self, by: nil).message
    // The monitor cancels by closing its side.
    let stops = try CombinedCancellation()
    try stops.includeHangUp(of: monitor.channel.socket)

    if case .approveRemotely(let claims, let hasAgent) = job.purpose {
      let answer = try ForwardedAgent(
        hasAgent ? agent() : nil, timeout: job.timeout, stops.cancellation
      )
      .answer(to: job.question, claims, self)
      return [
        answer.keyID, answer.assertion.authenticatorData, answer.assertion.signature,
        answer.hostKey, answer.laptopDigest,
      ]
    }
    var caller = Caller(
      Requester(process: 0, chain: ["monitor"], folder: []), policy: job.question.challenge.policy,
      timeout: job.timeout, interaction: self, cancellation: stops.cancellation)
    caller.patience = job.patience
    let secret: (any SecretRequest)? =
      switch job.purpose {
      case .openVault: VaultKeyUse.open
      case .openKeyring(let keyIDs): KeyringKeyUse(keyIDs: keyIDs)
      case .approve, .approveRemotely: nil
      }
    let hasCard = job.question.keys.contains(where: job.question.ledger.isCard)
    let source = LocalAuthenticators(on: MonitorBus(monitor), hearsOfArrivals: false) { [self] _ in
      // Another asker would start over, and have a USB key blink once more.
      guard hasCard || !hasPrompted.load(ordering: .relaxed) else { return nil }
      return try cards.service()
    }
    let answer = try KeyAsker(source, for: caller)
      .answer(to: job.question, secret: secret, cost: self)
    return [
      answer.keyID, answer.assertion.authenticatorData, answer.assertion.signature,
      answer.strength.rawValue, answer.node.isCard ? KeyNode.cardPrefix : answer.node.plugID,
      answer.secret, answer.habit?.model, answer.habit?.blinksForStrangers,
    ]
  }
}

extension Asker: Interaction {
  /// The monitor shows the request itself.
  func begin(_: Prompt) {}

  func report(_ progress: AuthenticationProgress) {
    hasPrompted.store(true, ordering: .relaxed)
    func tell(_ word: AskerProgress, _ error: KeyGateError? = nil) {
      try? monitor.tell(.progress, [word.rawValue] + (error?.fields ?? []))
    }
    switch progress {
    case .insertKey(let error): tell(.insertKey, error)
    case .retrying(let error): tell(.retrying, error)
    case .touch: tell(.touch)
    case .fingerprint: tell(.fingerprint)
    case .confirmOnKey: tell(.confirmOnKey)
    case .chooseKey: tell(.chooseKey)
    case .tap: tell(.tap)
    case .tapAgain: tell(.tapAgain)
    case .holdCard: tell(.holdCard)
    case .pin: tell(.pin)
    // Only the monitor waits for a turn.
    case .queued, .lockedOut: break
    }
  }

  func pin(for request: PINRequest, by: ContinuousClock.Instant) throws -> SecretBytes {
    let reply = try monitor.ask(.needsPIN, [request.keyName, request.triesLeft]) {
      try $0.receive(Bool.self, by: nil)
    }
    mayAskAgain.store(reply.message, ordering: .relaxed)
    return reply.secrets.first ?? SecretBytes()
  }

  var asksForPINAgain: Bool { mayAskAgain.load(ordering: .relaxed) }

  /// No caller of a service is known to be a person.
  func confirmLastTry(for: PINRequest, by: ContinuousClock.Instant) -> Bool { false }
}

extension Asker: PINCost {
  func countBeforeSendingPIN() throws {
    _ = try monitor.ask(.willSendPIN) { try $0.receive(Bool.self, by: nil) }
  }

  func forbidRefund() { try? monitor.tell(.pinTryWasSpent) }
}
