import KeyGateFIDO
import KeyGateModel
import KeyGateOS

/// A verified signature over a request. Its initializer is the one way to success.
package struct Proof: Sendable {
  package let key: KeyRecord
  package let node: KeyNode
  package let info: KeyInfo
  package let challenge: Challenge
  package let assertion: Assertion
  package let facts: Assertion.Facts
  /// The strongest policy that the signature meets.
  package let strength: Policy
  /// The hmac-secret output, when the request wanted it.
  package let secret: SecretBytes?

  /// Throws unless `key`'s credential signed `challenge`, with the flags that `strength` needs,
  /// and with a counter above the one in `ledger`. `strength` is what the key was asked to check. It
  /// must meet the challenge's policy and the key's own.
  package init(
    verifying reply: AssertionReply, to challenge: Challenge, by key: KeyRecord,
    on device: (node: KeyNode, info: KeyInfo), strength: Policy, ledger: Ledger, secretSize: Int
  ) throws {
    let policy = max(challenge.policy, key.policy)
    guard strength >= policy else {
      throw KeyGateError(
        .invalidAssertion, "The key was asked for \(strength), but the policy is \(policy).",
        hint: "This is a fault in KeyGate. Please report it, with `keygate doctor --report`.")
    }
    facts = try reply.assertion.verify(
      challenge.signedData, by: key.credential, requiring: strength)
    // Both at zero means that the key keeps no counter.
    let lastCounter = ledger.lastUse(of: key)?.counter ?? 0
    guard facts.counter > lastCounter || lastCounter == 0 else {
      throw KeyGateError.counterWentBack(key.name)
    }
    secret = secretSize > 0 ? reply.secret : nil
    guard secret?.count ?? 0 == secretSize else { throw KeyGateError.secretsUnsupported(key.name) }

    self.key = key
    self.challenge = challenge
    self.strength = strength
    node = device.node
    info = device.info
    assertion = reply.assertion
  }

  package var approval: Approval {
    Approval(
      keyName: key.name.escaped, isVerified: facts.userVerified, keyID: key.id,
      plugID: node.plugID, strength: strength)
  }
}

/// A request that an enrolled key approved.
public struct Approval: Equatable, Sendable {
  /// The name of the key that signed.
  public let keyName: String
  /// Whether the key verified the person, by PIN or fingerprint, beyond sensing a touch.
  public let isVerified: Bool

  package let keyID: String
  package let plugID: String
  /// The strongest policy that this approval meets.
  package let strength: Policy
}
