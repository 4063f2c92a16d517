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
  /// Which hmac-secret output is wanted. A key has one with verification and another without.
  package enum Secret: Equatable, Sendable {
    case none
    /// The one that comes with the signature.
    case asGiven
    /// Only the one for a touch alone. If the key insists on verifying, that is this error; with no
    /// error it signs, and gives no secret.
    case forTouchAlone(orElse: KeyGateError?)
  }

  package private(set) var policy: Policy
  private var secret: Secret

  package init(policy: Policy, secret: Secret) {
    self.policy = policy
    self.secret = secret
  }

  /// Throws if this credential, on this device, cannot serve.
  package init(
    _ asked: Policy, secret: (any SecretRequest)?, key: KeyRecord, device: any Authenticator
  ) throws {
    let least = max(asked, key.policy, key.isHidden ? .verify : .touch)
    let forSecret = try secret?.requirement(of: key, on: device, atLeast: least)
    self.init(policy: max(least, forSecret?.policy ?? least), secret: forSecret?.secret ?? .none)
    // Not every key that reports alwaysUv keeps to it, so a secret for a touch alone is still tried.
    if device.info.alwaysVerifies, !needsTouchAlone { policy = max(policy, .verify) }
    try device.info.checkCanMeet(policy)
  }

  func wantsSecret(under verification: Verification) -> Bool {
    needsTouchAlone ? verification.strength == .touch : secret == .asGiven
  }

  var errorIfVerified: KeyGateError? {
    guard case .forTouchAlone(let error) = secret else { return nil }
    return error
  }

  private var needsTouchAlone: Bool {
    guard case .forTouchAlone = secret else { return false }
    return true
  }
}
