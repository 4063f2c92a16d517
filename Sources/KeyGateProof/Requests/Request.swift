import Glibc

/// One question to a person: may this program do this?
package struct Request: Sendable {
  /// One touch of an action that takes several.
  package struct Step: Sendable {
    fileprivate let text: String
    fileprivate let followsAction: Bool

    /// With `followsAction`, the action's own summary comes before `text`.
    package init(_ text: String, followsAction: Bool = false) {
      self.text = text
      self.followsAction = followsAction
    }
  }

  package let action: Action
  package var step: Step?
  /// The caller's own words. They go beside the action, never in its place.
  package let reason: String?
  package var policy: Policy
  package let requester: Requester

  package init(_ action: Action, reason: String?, policy: Policy, requester: Requester) {
    self.action = action
    self.reason = reason?.trimmed.isEmpty == false ? reason : nil
    self.policy = policy
    self.requester = requester
  }

  /// What this touch does, in plain words.
  package var summary: String {
    guard let step else { return action.summary }
    return step.followsAction ? "\(action.summary). \(step.text)" : step.text
  }
}

/// The program that asks.
package struct Requester: Sendable {
  package let process: pid_t
  /// That program, then the programs that started it. It is never empty.
  package let chain: [String]
  /// The folder that the action takes place in, or empty if it is not known.
  package let folder: [UInt8]

  package init(process: pid_t, chain: [String], folder: [UInt8]) {
    self.process = process
    self.chain = chain
    self.folder = folder
  }

  package var name: String { chain[0] }
}

extension Request.Step {
  /// The key verified the person, but it joined the vault by touch alone.
  package static let openVaultByTouch = Self(
    "Open the vault, with a touch alone", followsAction: true)
}
