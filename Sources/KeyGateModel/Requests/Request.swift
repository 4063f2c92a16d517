import Glibc
import KeyGateOS

/// What is being asked for, and how patiently.
package struct Request: Sendable {
  package var policy: Policy
  package var reason: String
  /// The command to be run, as a shell would spell it.
  package var command: String?
  /// The names of the secrets to be released.
  package var secrets: [String] = []
  /// The program that asks, then the programs that started it.
  package let chain: [String]
  /// The asking program's folder, or empty if it is not known.
  package var folder = workingFolder()
  /// The limit on each wait for a person.
  package var timeout: Duration
  package var patience = Patience.none
  /// Ask again after a wrong PIN.
  package var retriesPIN = false
  /// A touch that never comes costs no attempt, since nobody may be there.
  package var isUnattended = false
  /// This process cancels the request on SIGTSTP, so another may wake it to get the prompt.
  package var yieldsWhenStopped = false

  package init(
    policy: Policy, reason: String, timeout: Duration, askedBy process: pid_t = getppid()
  ) {
    self.policy = policy
    self.reason = reason
    self.timeout = timeout
    chain = ProcessStatus.chain(from: process)
  }

  package var requester: String { chain[0] }
}
