import Glibc
import KeyGateOS
import KeyGateProcess
import KeyGateProof

/// A remembered approval. Any doubt about one means that there is none.
package struct GraceTicket: StoredDocument {
  package static let currentVersion = 1

  package var version = currentVersion
  /// The processes that it serves. Where this is nil, the agent decides whom it serves.
  package let binding: SessionBinding?
  package let opened: Moment
  package let seconds: Double
  /// A window that the `grace` setting opened shrinks when the setting does.
  let isFromSetting: Bool
  package let key: String
  let plug: String
  package let strength: Policy
  let epoch: Int
  /// The agent that will end this when the person leaves. Without it, nothing would.
  var watcher: ProcessIdentity?

  package var isSound: Bool { seconds <= Settings.graceRange.upperBound.seconds }

  /// Whether it is meant for this process and policy, whether or not it still holds.
  package func serves(_ process: pid_t, policy: Policy) -> Bool {
    strength >= policy && binding?.covers(process) == true
  }

  /// Both clocks must agree that the window is open: neither suspend nor a reset clock extends it.
  func timeLeft(at now: Moment, under settings: Settings) -> Duration? {
    let length = isFromSetting ? min(seconds, settings.grace.seconds) : seconds
    let ages = [now.uptime - opened.uptime, now.wall - opened.wall]
    guard opened.isInSameBoot(as: now), ages.allSatisfy({ $0 >= 0 && $0 < length }) else {
      return nil
    }
    return .seconds(length - ages.max()!)
  }
}
