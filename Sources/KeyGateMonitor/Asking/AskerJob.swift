import KeyGateProof

/// What an asker is to do. It gets one, and ends with its answer.
package struct AskerJob: Codable, Sendable {
  /// Which keys are asked, and for what.
  package enum Purpose: Codable, Sendable {
    case approve
    /// The key also gives its secret for the vault, if it can with this touch.
    case openVault
    /// If it is one of these keys, it also gives its secret for the login password.
    case openKeyring(keyIDs: [String])
    /// The key is behind the forwarded agent that the asker was handed, if there is one.
    case approveRemotely(ServerClaims, hasAgent: Bool)
  }

  package let purpose: Purpose
  package let question: Question
  package let timeout: Duration
  package let patience: Patience
}

/// The first field of an asker's `progress`. An error follows `insertKey` and `retrying`.
package enum AskerProgress: String, Sendable {
  case insertKey, touch, fingerprint, confirmOnKey, chooseKey, tap, tapAgain, holdCard, pin,
    retrying
}
