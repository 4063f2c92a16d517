import KeyGateEngine
import KeyGateFIDO
import KeyGateModel

/// Why the vault wants a key's hmac-secret output, and what that asks of the key.
package enum VaultKeyUse: SecretRequest {
  /// To open the vault.
  case open
  /// To open the vault if this key can. Any other key still approves.
  case openIfAble
  /// To join the vault under a policy. Nil is `verify` where the key can verify, else `touch`.
  case join(Policy?)

  package var salts: [[UInt8]] { [VaultIdentity.salt] }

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
    if let access = key.vault, access.verified {
      return Requirement(policy: max(access.policy, .verify), wantsSecret: true)
    }
    if key.vault != nil, !device.info.alwaysVerifies {
      // With verification the key gives another output, so the vault then takes a second touch.
      return Requirement(policy: policy, wantsSecret: policy == .touch)
    }
    guard case .openIfAble = self else {
      throw key.vault == nil ? KeyGateError.notAReader(key) : .alwaysVerifies(device.node.path)
    }
    return Requirement(policy: policy, wantsSecret: false)
  }
}
