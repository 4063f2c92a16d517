import Glibc
import KeyGateOS

/// What a request waits out, instead of failing at once.
package enum Patience: Codable, Comparable, Sendable {
  case none
  /// Wait for a usable key to be plugged in.
  case forKey
  /// Also wait out a busy key, another request and a lockout.
  case forEverything
}

/// Where a request comes from, which decides whom its missed touch can lock out.
package enum Origin: Sendable {
  case terminal
  /// It has no terminal. Its missed touches lock out only others like it.
  case background
  /// The same, but the person answers for it in `keygate approve`, so that lockout spares it.
  case backgroundWithApprover
}

/// Who asks, and how they want the asking done. What they ask for is an `Action`.
package struct Caller {
  package let requester: Requester
  package var interaction: any Interaction
  package let cancellation: Cancellation
  package var policy: Policy
  /// The limit on each wait for a person.
  package let timeout: Duration
  package var reason: String?
  package var origin = Origin.terminal
  package var patience = Patience.none
  /// Wait for the requests that came before, whatever the `patience`.
  package var queues = false
  /// A touch that never comes costs no attempt, since nobody may be there.
  package var isUnattended = false
  /// Whether a failure is a refusal, and so belongs in the log.
  package var isRefusal: (KeyGateError) -> Bool = { _ in true }
  /// Each is told of a proof once it is in the log. None can change the verdict.
  package var observers: [(Proof) -> Void] = []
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
