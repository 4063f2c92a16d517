import CFido2
import FoundationEssentials

/// What a key says of itself. The defaults describe a U2F key.
struct KeyInfo: Sendable {
  var isFido2 = false
  /// CTAP 2.1 or later. Only those versions demand another hmac-secret under verification.
  var isModern = false
  var aaguid = Data()
  var supportsPIN = false
  var hasPIN = false
  var hasSensor = false
  var hasFingerprint = false
  var hasHMACSecret = false
  var alwaysVerifies = false
  var enrolsWithoutVerification = true
  var mustChangePIN = false
  var minimumPINLength = 4
  var listLimit = 1
  var idLimit = 255
  var messageLimit = 1024
  var description: KeyDescription?

  var abilities: [KeyAbility] {
    [(hasPIN, KeyAbility.pin), (hasFingerprint, .fingerprint), (hasHMACSecret, .secrets)]
      .filter(\.0).map(\.1)
  }

  var canVerify: Bool { hasPIN || hasFingerprint }

  /// The key verifies on a screen of its own, as a Trezor does. A key with a sensor takes a PIN too.
  var verifiesOnScreen: Bool { hasSensor && !supportsPIN }
}

extension KeyInfo {
  /// Reads a `fido_cbor_info_t`.
  init(_ info: OpaquePointer) {
    func strings(_ list: UnsafeMutablePointer<UnsafeMutablePointer<CChar>?>?, _ count: Int)
      -> [String]
    {
      UnsafeBufferPointer(start: list, count: count).map { $0.map { String(cString: $0) } ?? "" }
    }
    func limit(_ value: UInt64, default standard: Int) -> Int {
      value == 0 ? standard : Int(min(value, 4096))
    }
    let optionCount = fido_cbor_info_options_len(info)
    let options = Dictionary(
      zip(
        strings(fido_cbor_info_options_name_ptr(info), optionCount),
        UnsafeBufferPointer(start: fido_cbor_info_options_value_ptr(info), count: optionCount)),
      uniquingKeysWith: { first, _ in first })
    let versions = strings(fido_cbor_info_versions_ptr(info), fido_cbor_info_versions_len(info))

    isFido2 = true
    isModern = versions.contains {
      $0.hasPrefix("FIDO_2_") && $0 != "FIDO_2_0" && $0 != "FIDO_2_1_PRE"
    }
    aaguid = Data(fido_cbor_info_aaguid_ptr(info), fido_cbor_info_aaguid_len(info))
    (supportsPIN, hasPIN) = (options["clientPin"] != nil, options["clientPin"] == true)
    (hasSensor, hasFingerprint) = (options["uv"] != nil, options["uv"] == true)
    let extensions = strings(
      fido_cbor_info_extensions_ptr(info), fido_cbor_info_extensions_len(info))
    hasHMACSecret = extensions.contains("hmac-secret")
    alwaysVerifies = options["alwaysUv"] == true
    let isWaived = options["makeCredUvNotRqd"] == true || (verifiesOnScreen && !isModern)
    enrolsWithoutVerification = !alwaysVerifies && (isWaived || !canVerify)
    description = KeyDescription(info, versions: versions, options: options, extensions: extensions)
    mustChangePIN = fido_cbor_info_new_pin_required(info)
    minimumPINLength = min(limit(fido_cbor_info_minpinlen(info), default: 4), 63)
    listLimit = limit(fido_cbor_info_maxcredcntlst(info), default: 1)
    idLimit = limit(fido_cbor_info_maxcredidlen(info), default: 1023)
    messageLimit = limit(fido_cbor_info_maxmsgsiz(info), default: 1024)
  }
}

extension Data {
  /// Copies a libfido2 result, which may be NULL.
  init(_ start: UnsafePointer<UInt8>?, _ count: Int) {
    self.init(UnsafeBufferPointer(start: start, count: start == nil ? 0 : count))
  }
}
