import KeyGateCrypto
import KeyGateOS
import KeyGateProof

/// What the agent made of an age file.
package enum LeasedUnwrapping {
  /// It has the identity. Nil means that the file is for somebody else.
  case tried(fileKey: SecretBytes?)
  /// It would keep this identity, and does not have it yet.
  case wouldKeep
  case noLease
}

// The agent decrypts with an age identity, and never hands it back.
extension AgentClient {
  package func keep(ageIdentities: [SecretBytes], under ticket: GraceTicket) throws {
    try ask(.keepAgeIdentity(ticket), secrets: ageIdentities, over: start())
  }

  /// Best effort: if it cannot be kept, the key is asked again for the next file.
  package func add(ageIdentities: [SecretBytes], as label: AgeIdentityLabel, policy: Policy) {
    _ = ask(.addAgeIdentity(label, policy), secrets: ageIdentities)
  }

  /// The agent logs each file that it opens.
  package func unwrap(
    _ candidates: [WrappedFileKey], with label: AgeIdentityLabel, for request: Request
  ) -> LeasedUnwrapping {
    let reply = ask(.unwrap(candidates, label, LeaseUse(request)))
    return switch reply?.message {
    case .unwrapped: .tried(fileKey: reply?.secrets.first)
    case .otherAgeIdentity: .wouldKeep
    default: .noLease
    }
  }
}
