import CFido2
import FoundationEssentials
import KeyGateOS

extension KeyInfo {
  /// Reads a `fido_cbor_info_t`.
  init(_ info: OpaquePointer, deviceVersion: String) {
    func limit(_ value: UInt64, default standard: Int) -> Int {
      value == 0 ? standard : Int(min(value, 4096))
    }
    let names = InfoNames(info)
    let options = names.options

    self.init()
    isFido2 = true
    isModern = names.versions.contains {
      $0.hasPrefix("FIDO_2_") && $0 != "FIDO_2_0" && $0 != "FIDO_2_1_PRE"
    }
    aaguid = Data(fido_cbor_info_aaguid_ptr(info), fido_cbor_info_aaguid_len(info))
    supportsPIN = options["clientPin"] != nil
    hasPIN = options["clientPin"] == true
    hasSensor = options["uv"] != nil
    hasFingerprint = options["uv"] == true
    hasStandardBioCommand = options["bioEnroll"] != nil
    canLearnFingers = hasStandardBioCommand || options["userVerificationMgmtPreview"] != nil
    let protocols = UnsafeBufferPointer(
      start: fido_cbor_info_protocols_ptr(info), count: fido_cbor_info_protocols_len(info))
    lacksPINProtocol = !protocols.contains { [1, 2].contains($0) }
    claimsHMACSecret = names.extensions.contains("hmac-secret")
    alwaysVerifies = options["alwaysUv"] == true
    canToggleAlwaysUv = options["alwaysUv"] != nil && options["authnrCfg"] == true
    // CTAP 2.0 has a key take a touch before it says "no credentials", so there is nothing to learn.
    if isModern || names.versions.contains("FIDO_2_1_PRE"), aaguid.contains(where: { $0 != 0 }) {
      // A PIN or a finger can change how a key answers too.
      let traits = [isModern, hasPIN, hasFingerprint].map { $0 ? "1" : "0" }.joined()
      let firmware = fido_cbor_info_fwversion(info)
      model = "\(aaguid.map(\.hexText).joined()) \(firmware) \(deviceVersion) \(traits)"
    }
    let isWaived = options["makeCredUvNotRqd"] == true || (verifiesOnScreen && !isModern)
    enrolsWithoutVerification = !alwaysVerifies && (isWaived || !canVerify)
    mustChangePIN = fido_cbor_info_new_pin_required(info)
    minimumPINLength = min(limit(fido_cbor_info_minpinlen(info), default: 4), 63)
    listLimit = limit(fido_cbor_info_maxcredcntlst(info), default: 1)
    idLimit = limit(fido_cbor_info_maxcredidlen(info), default: 1023)
    messageLimit = limit(fido_cbor_info_maxmsgsiz(info), default: 1024)
  }
}

/// The lists of names in a `fido_cbor_info_t`.
struct InfoNames {
  let versions: [String]
  let extensions: [String]
  let options: [String: Bool]

  init(_ info: OpaquePointer) {
    versions = Self.strings(fido_cbor_info_versions_ptr(info), fido_cbor_info_versions_len(info))
    extensions = Self.strings(
      fido_cbor_info_extensions_ptr(info), fido_cbor_info_extensions_len(info))
    let count = fido_cbor_info_options_len(info)
    let names = Self.strings(fido_cbor_info_options_name_ptr(info), count)
    let values = UnsafeBufferPointer(start: fido_cbor_info_options_value_ptr(info), count: count)
    options = Dictionary(zip(names, values), uniquingKeysWith: { first, _ in first })
  }

  private static func strings(
    _ list: UnsafeMutablePointer<UnsafeMutablePointer<CChar>?>?, _ count: Int
  ) -> [String] {
    UnsafeBufferPointer(start: list, count: count).map { text in
      text.map { String(cString: $0) } ?? ""
    }
  }
}

extension Data {
  /// Copies a libfido2 result, which may be NULL.
  package init(_ start: UnsafePointer<UInt8>?, _ count: Int) {
    self.init(UnsafeBufferPointer(start: start, count: start == nil ? 0 : count))
  }
}
