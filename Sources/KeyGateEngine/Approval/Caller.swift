import Glibc
import KeyGateModel
import KeyGateOS

/// Who asks, and how they want the asking done. What they ask for is an `Action`.
package struct Caller {
  package let requester: Requester
  package var interaction: any Interaction
  package let cancellation: Cancellation
  package var policy: Policy
  /// The limit on each wait for a person.
  package let timeout: Duration
  package var reason: String?
  package var patience = Patience.none
  /// Wait for the requests that came before, whatever the `patience`.
  package var queues = false
  /// Keeps the PIN between requests, if the person has asked for that.
  package var pinKeeper: (any PINKeeper)?
  /// A touch that never comes costs no attempt, since nobody may be there.
  package var isUnattended = false
  /// It waits in case someone comes, so a round with no touch is no refusal to log.
  package var standsBy = false
  /// This process cancels the request on SIGTSTP, so another may wake it to get the prompt.
  package var yieldsWhenStopped = false

  package init(
    _ requester: Requester, policy: Policy, timeout: Duration, interaction: any Interaction,
    cancellation: Cancellation
  ) {
    self.requester = requester
    self.policy = policy
    self.timeout = timeout
    self.interaction = interaction
    self.cancellation = cancellation
  }

  /// Whether `error` only ends one round of a wait that nobody asked for, as a locked screen's.
  func isStandingBy(through error: KeyGateError) -> Bool {
    standsBy && [.timedOut, .cancelled].contains(error.code)
  }

  package func request(for action: Action) -> Request {
    Request(action, reason: reason, policy: policy, requester: requester)
  }
}

extension Requester {
  /// Names `process` and its ancestors as the kernel does.
  package init(process: pid_t, folder: [UInt8]) {
    self.init(process: process, chain: ProcessStatus.chain(from: process), folder: folder)
  }
}
