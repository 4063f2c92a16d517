extension VirtualKey {
  /// What a model says of itself: `authenticatorGetInfo` in the FIDO Alliance's metadata.
  package struct Declaration: Decodable, Hashable, Sendable {
    /// One entry of `algorithms`.
    struct Offer: Decodable, Hashable {
      let alg: Int
    }

    package let versions: [String]
    package let extensions: [String]?
    package let options: [String: Bool]?
    package let maxMsgSize: Int?
    package let pinUvAuthProtocols: [Int]?
    package let maxCredentialCountInList: Int?
    package let maxCredentialIdLength: Int?
    package let transports: [String]?
    package let forcePINChange: Bool?
    package let minPINLength: Int?
    let algorithms: [Offer]?

    /// Has the key say this, and keep to it. Whether it has a PIN or a finger yet is left as it is.
    package func apply(to key: inout Configuration) {
      let options = options ?? [:]
      let earlierVersions = ["U2F_V2", "FIDO_2_0", "FIDO_2_1_PRE"]
      key.declaration = self
      key.kind = versions.allSatisfy(earlierVersions.contains) ? .ctap20 : .ctap21
      key.hmacSecret = extensions?.contains("hmac-secret") == true
      key.credProtect = extensions?.contains("credProtect") == true ? .supported : .unsupported
      key.supportsPIN = options["clientPin"] != nil
      key.pinUvAuthToken = options["pinUvAuthToken"] == true
      key.makeCredUvNotRqd = options["makeCredUvNotRqd"] == true
      key.alwaysUv = options["alwaysUv"] == true
      key.pinProtocols = (pinUvAuthProtocols ?? []).compactMap(PINProtocol.init)
      key.minPINLength = minPINLength ?? 4
      key.algorithms = algorithms?.compactMap { Algorithm(rawValue: $0.alg) } ?? [.es256]
      // Where a model states no limit, it gets the least that CTAP allows.
      key.limits.maxMsgSize = maxMsgSize ?? 1024
      key.limits.maxCredentialCountInList = maxCredentialCountInList
      key.limits.maxCredentialIdLength = maxCredentialIdLength
    }

    /// The reply to getInfo: what was declared, with the options that tell the key's present state.
    func info(of key: Configuration) -> CBOR {
      var options = options ?? [:]
      let state = [
        "clientPin": key.hasPIN, "uv": key.hasFingerprint, "alwaysUv": key.alwaysUv,
        "bioEnroll": key.hasFingerprint, "userVerificationMgmtPreview": key.hasFingerprint,
      ]
      for (name, value) in state where options[name] != nil { options[name] = value }
      let pairs = options.map { (CBOR.text($0), CBOR.bool($1)) }
      return [
        1: .array(versions.map(CBOR.text)),
        2: extensions.map { .array($0.map(CBOR.text)) },
        3: .bytes(key.aaguid),
        4: .map(Dictionary(uniqueKeysWithValues: pairs)),
        5: maxMsgSize.map(CBOR.int),
        6: pinUvAuthProtocols.map { .array($0.map(CBOR.int)) },
        7: maxCredentialCountInList.map(CBOR.int),
        8: maxCredentialIdLength.map(CBOR.int),
        9: transports.map { .array($0.map(CBOR.text)) },
        10: algorithms.map { .array($0.map { ["alg": .int($0.alg), "type": "public-key"] }) },
        12: forcePINChange.map { _ in .bool(key.forcePINChange) },
        13: minPINLength.map(CBOR.int),
      ]
    }
  }
}
