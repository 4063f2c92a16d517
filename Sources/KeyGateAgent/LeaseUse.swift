import FoundationEssentials
import Glibc
import KeyGateOS
import KeyGateProof

/// A request for leased secrets, with what the log needs to say of it.
package struct LeaseUse: Codable {
  package let action: Action
  private let reason: String?
  package let policy: Policy
  private let requester: pid_t
  private let folder: Data

  init(_ request: Request) {
    action = request.action
    reason = request.reason
    policy = request.policy
    requester = request.requester.process
    folder = Data(request.requester.folder)
  }

  /// `peer` may name itself or its parent as the requester, and nobody else.
  package func request(from peer: pid_t) -> Request {
    let process = ProcessStatus(of: peer)?.parent == requester ? requester : peer
    return Request(
      action, reason: reason,
      policy: policy, requester: Requester(process: process, folder: Array(folder)))
  }
}

extension Action {
  /// Whether a grace window or a lease may stand in for the key. A warning must be seen.
  package var mayBeRemembered: Bool {
    [.run, .readSecrets].contains(kind) && fileVariables?.codeChanging.isEmpty != false
  }
}
