import KeyGateCrypto
import KeyGateOS
import KeyGateProof

/// An identity that makes age call `age-plugin-keygate`. None is secret: each only says whom to ask.
package enum PluginIdentity: Equatable, Sendable {
  /// Whichever enrolled key is attached.
  case enrolledKeys
  case fido2Hmac(Fido2HmacIdentity)

  private static let prefix = "AGE-PLUGIN-KEYGATE-"
  private static let enrolledKeysData: [UInt8] = [1]

  /// It takes age-plugin-fido2-hmac's spelling too.
  package init(_ text: String) throws {
    let data = [Self.prefix, Fido2HmacIdentity.prefix].lazy.compactMap {
      Bech32.decode(text, prefix: $0)
    }.first
    // `age -j` gives no data, and that tool's identity for files that name their own holds its name.
    if let data, [Self.enrolledKeysData, [], Array("fido2-hmac".utf8)].contains(data) {
      self = .enrolledKeys
    } else if let identity = data.flatMap(Fido2HmacIdentity.init) {
      self = .fido2Hmac(identity)
    } else {
      throw KeyGateError(
        .invalidInput,
        "The identity is neither KeyGate's, nor version 2 of age-plugin-fido2-hmac's.",
        hint: "Check that it was copied whole. `keygate age identity` prints KeyGate's.")
    }
  }

  package var text: String {
    let data =
      if case .fido2Hmac(let identity) = self { identity.bytes } else { Self.enrolledKeysData }
    return Bech32.encode(SecretBytes(data), prefix: Self.prefix).unprotectedText
  }
}
