import KeyGateKeys
import KeyGateProof

/// Why the vault wants a key's hmac-secret output, and what that asks of the key.
package enum VaultKeyUse: SecretRequest {
  /// To open the vault.
  case open
  /// To open the vault, and get the age identity with the same touch.
  case openWithAgeIdentity
  /// To open the vault if this key can. Any other key still approves.
  case openIfAble
  /// To join the vault under a policy. Nil is `verify` where the key can verify, else `touch`.
  case join(Policy?)

  package var salts: [[UInt8]] {
    if case .open = self { return [VaultIdentity.salt] }
    return [VaultIdentity.salt, AgeKeyUse.salt]
  }

  package func requirement(of key: KeyRecord, on device: any Authenticator, atLeast policy: Policy)
    throws -> Requirement
  {
    switch self {
    case .join(let wanted):
      guard key.has(.secrets) else { throw device.info.obstacleToSecrets(key.name) }
      let vaultPolicy = wanted ?? (device.info.canVerify ? .verify : .touch)
      return Requirement(policy: vaultPolicy, secret: .asGiven)
    case .open, .openWithAgeIdentity:
      guard let access = key.vault else { throw KeyGateError.notAReader(key) }
      return try access.requirement(on: device, atLeast: policy, orElse: .alwaysVerifies)
    case .openIfAble:
      return try key.vault?.requirement(on: device, atLeast: policy, orElse: nil)
        ?? Requirement(policy: policy, secret: .none)
    }
  }
}

extension KeyRecord.VaultAccess {
  /// What a key must do to give the same output again. `error` is for a key that now insists on
  /// verifying the person, and so gives another. With none, that key signs and gives no output.
  func requirement(on device: any Authenticator, atLeast least: Policy, orElse error: KeyGateError?)
    throws -> Requirement
  {
    if verified { return Requirement(policy: max(policy, .verify), secret: .asGiven) }
    // Such a key would not refuse a touch alone, but take it for a finger.
    let verifiesUnasked = device.info.alwaysVerifies && device.info.hasFingerprint
    if verifiesUnasked, let error { throw error }
    // Where the request itself needs verification, getting this output takes a second touch.
    guard least == .touch, !verifiesUnasked else {
      return Requirement(policy: least, secret: .none)
    }
    return Requirement(policy: .touch, secret: .forTouchAlone(orElse: error))
  }
}
