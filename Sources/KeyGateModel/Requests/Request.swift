import Glibc
import KeyGateOS

/// One question to a person: may this program do this?
package struct Request: Sendable {
  /// One touch of an action that takes several.
  package enum Step: Sendable {
    case approveEnrollment
    case makeCredential
    case proveCredential
    case proveCredentialAndCreateVault
    /// The key verified the person, but it joined the vault by touch alone.
    case openVaultByTouch
    case testVaultSecret
    case openAgeIdentity
    /// A copy in the sync folder needs another identity than this machine's vault.
    case openSyncedCopy
    /// One of these keys is to join the vault.
    case joinVault([String])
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
    switch step {
    case nil: action.summary
    case .approveEnrollment: "Approve enrolling another key, with an enrolled one"
    case .makeCredential: "Enrol the new key (step 1 of 2)"
    case .proveCredential: "Prove that the new key works (step 2 of 2)"
    case .proveCredentialAndCreateVault:
      "Prove that the new key works, and create the vault (step 2 of 2)"
    case .openVaultByTouch: "\(action.summary). Open the vault, with a touch alone"
    case .openAgeIdentity: "\(action.summary). Open the key's age identity"
    case .openSyncedCopy: "\(action.summary). Open the folder's copy"
    case .testVaultSecret: "Test that the key's secret needs more than a touch"
    case .joinVault(let names):
      "Add a key to the vault: " + names.map(\.quoted).joined(separator: " or ")
    }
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
