import KeyGateProof

/// A caller's wish for a key's hmac-secret output. The engine knows nothing of what it is for.
package protocol SecretRequest: Sendable {
  /// One or two salts of 32 bytes.
  var salts: [[UInt8]] { get }
  /// What getting the output asks of this credential, which must meet `policy` in any case. It
  /// throws if the credential cannot serve.
  func requirement(of key: KeyRecord, on device: any Authenticator, atLeast policy: Policy) throws
    -> Requirement
}

/// What one credential must do for one request.
package struct Requirement: Equatable, Sendable {
  package let policy: Policy
  package let wantsSecret: Bool

  package init(policy: Policy, wantsSecret: Bool) {
    self.policy = policy
    self.wantsSecret = wantsSecret
  }

  /// Throws if this credential, on this device, cannot serve.
  package init(
    _ asked: Policy, secret: (any SecretRequest)?, key: KeyRecord, device: any Authenticator
  ) throws {
    let isAlwaysVerified = key.isHidden || device.info.alwaysVerifies
    let least = max(asked, key.policy, isAlwaysVerified ? .verify : .touch)
    let forSecret = try secret?.requirement(of: key, on: device, atLeast: least)
    policy = max(least, forSecret?.policy ?? least)
    wantsSecret = forSecret?.wantsSecret ?? false
    try device.info.checkCanMeet(policy, at: device.node.path)
  }
}
