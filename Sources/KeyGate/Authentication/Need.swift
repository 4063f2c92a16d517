/// Whether a request wants the key's hmac-secret output.
enum SecretUse: Equatable, Sendable {
  case none
  /// To open the vault.
  case open
  /// To open the vault if this key can. Any other key still approves.
  case openIfAble
  /// To join the vault under a policy. Nil is `verify` where the key can verify, else `touch`.
  case derive(Policy?)
}

/// What one credential must do for one request.
struct Need: Equatable, Sendable {
  var policy: Policy
  var wantsSecret = false

  /// Throws if this credential, on this device, cannot serve.
  init(_ asked: Policy, _ secret: SecretUse, key: KeyRecord, device: FidoDevice) throws {
    let info = device.info
    policy = max(asked, key.policy, key.isHidden || info.alwaysVerifies ? .verify : .touch)
    switch secret {
    case .none: break
    case .derive(let vaultPolicy):
      guard key.abilities.contains(.secrets) else {
        throw KeyGateError.secretsUnsupported(key.name)
      }
      policy = max(policy, vaultPolicy ?? (info.canVerify ? .verify : .touch))
      wantsSecret = true
    case .open, .openIfAble:
      if let access = key.vault, access.verified {
        policy = max(policy, access.policy, .verify)
        wantsSecret = true
      } else if key.vault != nil, !info.alwaysVerifies {
        // With verification the key gives another output, so the vault then takes a second touch.
        wantsSecret = policy == .touch
      } else if secret == .open {
        throw key.vault == nil ? KeyGateError.notAReader(key) : .alwaysVerifies(device.node.path)
      }
    }
    try info.checkCanMeet(policy, at: device.node.path)
  }
}

extension KeyInfo {
  func checkCanMeet(_ policy: Policy, at path: String) throws {
    guard policy > .touch, !hasFingerprint else { return }
    guard isFido2 else {
      throw KeyGateError.cannotMeet(policy, because: "it is U2F only, with no PIN or sensor")
    }
    guard policy == .verify else {
      let cause =
        hasSensor
        ? "it knows no finger yet (`fido2-token -S -e \(path)` adds one)"
        : "it has no fingerprint sensor"
      throw KeyGateError.cannotMeet(policy, because: cause)
    }
    try checkPINIsUsable(at: path)
  }

  func checkPINIsUsable(at path: String) throws {
    guard supportsPIN else { throw KeyGateError.cannotMeet(.verify, because: "it takes no PIN") }
    guard hasPIN else { throw KeyGateError.pinNotSet(path) }
    // Such a key refuses even the right PIN.
    guard !mustChangePIN else { throw KeyGateError.pinChangeRequired(path) }
  }
}
