typealias VerifiedAction<Value> =
  @Sendable (FidoDevice, Lane, FidoDevice.Verification) throws -> Value

extension FidoDevice.Verification {
  var strength: Policy {
    switch self {
    case .none: .touch
    case .pin: .verify
    case .fingerprint: .fingerprint
    }
  }
}

extension FidoDevice {
  /// Does `act` with a fingerprint, or pauses for the PIN where `policy` allows one.
  /// A key that `mustBeChosen` gets a PIN only after a person has touched it.
  func verifying<Value>(
    _ policy: Policy, on lane: Lane, keyName: String?, proven: Credential?, mustBeChosen: Bool,
    _ act: @escaping VerifiedAction<Value>
  ) throws -> Step<Value> {
    var fallback: KeyGateError?
    if info.hasFingerprint {
      do { return .done(try act(self, lane, .fingerprint)) } catch let status as FidoStatus {
        guard let failure = status.fingerprintFailure else { throw status }
        guard policy == .verify, info.hasPIN else { throw failure }
        fallback = failure
      }
    }
    try info.checkPINIsUsable(at: node.path)
    let tries = try pinTries()
    guard tries > 0 else { throw KeyGateError.pinBlocked }

    let wasTouched = fallback?.code == .fingerprintMismatch || lane.isAlreadyChosen
    if !wasTouched, try mustBeChosen || lane.hasRivals() {
      try lane.prompting(.chooseKey, on: self, isSure: true) { try waitForSelection() }
    }
    let name = keyName ?? (node.product.isEmpty ? "Security key" : node.product)
    return .needsPIN(
      PINStep(
        node: node, request: PINRequest(keyName: name.shortened(to: 64).escaped, triesLeft: tries),
        minimumLength: info.minimumPINLength, proven: proven, fallback: fallback, act: act))
  }
}
