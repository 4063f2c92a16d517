import CFido2
import KeyGateOS

/// A key's reply to getInfo, for a bug report. It describes a model, and no one key.
package struct KeyDescription: Encodable, Sendable {
  package let versions: [String]
  package let extensions: [String]
  /// Each as `name=true` or `name=false`.
  package let options: [String]
  package let aaguid: String
  package let pinProtocols: [UInt8]
  package let algorithms: [Int32]
  // Zero stands for a field that the key left out.
  package let firmwareVersion: UInt64
  package let maxMessageSize: UInt64
  package let maxCredentialsInList: UInt64
  package let maxCredentialIdLength: UInt64
  package let minPinLength: UInt64

  /// Reads a `fido_cbor_info_t`.
  package init(_ info: OpaquePointer) {
    let names = InfoNames(info)
    versions = names.versions
    extensions = names.extensions
    options = names.options.map { "\($0)=\($1)" }.sorted()
    aaguid = UnsafeBufferPointer(
      start: fido_cbor_info_aaguid_ptr(info), count: fido_cbor_info_aaguid_len(info)
    ).map(\.hexText).joined()
    pinProtocols = Array(
      UnsafeBufferPointer(
        start: fido_cbor_info_protocols_ptr(info), count: fido_cbor_info_protocols_len(info)))
    algorithms = (0..<fido_cbor_info_algorithm_count(info)).map {
      fido_cbor_info_algorithm_cose(info, $0)
    }
    firmwareVersion = fido_cbor_info_fwversion(info)
    maxMessageSize = fido_cbor_info_maxmsgsiz(info)
    maxCredentialsInList = fido_cbor_info_maxcredcntlst(info)
    maxCredentialIdLength = fido_cbor_info_maxcredidlen(info)
    minPinLength = fido_cbor_info_minpinlen(info)
  }
}

extension FidoDevice {
  func describeModel() throws -> KeyDescription? {
    info.isFido2 ? try readInfo(as: KeyDescription.init) : nil
  }

  var transport: String { link.describeTransport(of: handle) }
}
