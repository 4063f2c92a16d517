import FoundationEssentials
import Glibc
import KeyGateOS
import KeyGateProof

/// A request for leased secrets, with what the log needs to say of it.
package struct LeaseUse: Codable, Sendable {
  package let action: Action
  package let policy: Policy
  /// The SHA-256 of what its `.env` files set.
  package var fileDigest: Data?
  /// Only a lease that the person opened by hand may stand in for a guard.
  package var isGuard = false
  private let reason: String?
  private let requester: pid_t
  private let folder: Data

  package init(_ request: Request) {
    action = request.action
    reason = request.reason
    policy = request.policy
    requester = request.requester.process
    folder = Data(request.requester.folder)
  }

  /// The digest of files that the person must be warned of, since they change which code runs.
  package var digestOfRiskyFiles: Data? {
    action.fileVariables?.codeChanging.isEmpty == false ? fileDigest ?? Data() : nil
  }

  /// Whether the two ask for the same decision. Where a command runs is part of that.
  package func isIdentical(to other: LeaseUse) -> Bool {
    action == other.action && policy == other.policy && reason == other.reason
      && fileDigest == other.fileDigest && isGuard == other.isGuard
      && (action.kind != .run || folder == other.folder)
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
  /// Whether it only runs a command or reads secrets. Nothing else can do without the key.
  package var mayBeRemembered: Bool { [.run, .readSecrets].contains(kind) }

  /// Whether a grace window, or a lease that was opened by hand, covers it. A warning must be seen.
  package var fitsWindow: Bool { mayBeRemembered && fileVariables?.codeChanging.isEmpty != false }
}
