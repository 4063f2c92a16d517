extension VirtualKey.Configuration {
  var maxCredentialIDLength: Int? {
    limits.maxCredentialIdLength.map { limit in
      guard !limits.holdsOwnIdsToLimit else { return limit }
      return algorithms.map(Credential.idLength).reduce(max(limit, minCredentialIDLength), max)
    }
  }

  /// The reply to authenticatorGetInfo.
  var info: CBOR {
    if let declaration { return declaration.info(of: self) }
    let isModern = kind == .ctap21
    func limit(_ value: Int?) -> CBOR? { limits.areAdvertised ? value.map(CBOR.int) : nil }
    func only(if condition: Bool, _ value: CBOR) -> CBOR? { condition ? value : nil }
    func list(_ items: CBOR?...) -> CBOR { .array(items.compactMap { $0 }) }
    let options: CBOR = [
      "rk": .bool(listsResidentCredentials), "up": .bool(true), "plat": .bool(false),
      "credMgmt": only(if: listsResidentCredentials, .bool(true)),
      "clientPin": only(if: supportsPIN, .bool(hasPIN)),
      "uv": only(if: fingerprint != .noSensor || habits.verifiesOnScreen, .bool(hasFingerprint)),
      "pinUvAuthToken": only(if: hasTokenPermissions, .bool(true)),
      "makeCredUvNotRqd": only(if: isModern, .bool(makeCredUvNotRqd && !reportsAlwaysUv)),
      "alwaysUv": only(if: isModern || alwaysUv, .bool(reportsAlwaysUv)),
      "authnrCfg": only(if: takesConfigCommand, .bool(true)),
      "bioEnroll": only(if: bioCommands.contains(.standard), .bool(hasFingerprint)),
      "userVerificationMgmtPreview": only(
        if: bioCommands.contains(.preview), .bool(hasFingerprint)),
    ]
    let offered = algorithms.map { ["alg": .int($0.rawValue), "type": "public-key"] as CBOR }
    return [
      1: list(
        only(if: !reportsAlwaysUv, "U2F_V2"), "FIDO_2_0", only(if: isModern, "FIDO_2_1"),
        only(if: habits.claimsPreview, "FIDO_2_1_PRE")),
      2: list(
        only(if: credProtect != .unsupported, "credProtect"), only(if: hmacSecret, "hmac-secret")),
      3: .bytes(aaguid),
      4: options,
      5: limit(limits.maxMsgSize),
      6: .array(offeredPINProtocols.map { .int($0.rawValue) }),
      7: limit(limits.maxCredentialCountInList),
      8: limit(maxCredentialIDLength),
      9: only(if: isModern, list(isCard ? "nfc" : "usb")),
      10: only(if: isModern, .array(offered)),
      12: only(if: isModern || forcePINChange, .bool(forcePINChange)),
      13: only(if: isModern, .int(minPINLength)),
    ]
  }
}
