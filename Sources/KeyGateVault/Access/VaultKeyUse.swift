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
    if case .join(let wanted) = self {
      guard key.has(.secrets) else {
        throw KeyGateError.secretsUnsupported(key.name)
      }
      let vaultPolicy = wanted ?? (device.info.canVerify ? .verify : .touch)
      return Requirement(policy: vaultPolicy, wantsSecret: true)
    }
    if let requirement = key.vault?.requirement(on: device, atLeast: policy) { return requirement }
    guard case .openIfAble = self else {
      throw key.vault == nil ? KeyGateError.notAReader(key) : .alwaysVerifies(device.node.path)
    }
    return Requirement(policy: policy, wantsSecret: false)
  }
}

extension KeyRecord.VaultAccess {
  /// What a key must do to give the same output again. Nil if alwaysUv now keeps it from that.
  func requirement(on device: any Authenticator, atLeast least: Policy) -> Requirement? {
    if verified { return Requirement(policy: max(policy, .verify), wantsSecret: true) }
    guard !device.info.alwaysVerifies else { return nil }
    // With verification the key gives another output, so getting this one takes a second touch.
    return Requirement(policy: least, wantsSecret: least == .touch)
  }
}
