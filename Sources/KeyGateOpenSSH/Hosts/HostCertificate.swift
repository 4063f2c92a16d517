import KeyGateOS

/// A host certificate that its authority has signed, and that is valid now. Whether to trust that
/// authority is the caller's to say.
struct HostCertificate {
  private static let hostType: UInt32 = 2

  let authority: [UInt8]
  /// The host names that it is for. They may be patterns.
  let principals: [String]

  /// Nil for a plain key, and for any other certificate.
  init?(_ key: SSHPublicKey) {
    guard let certificate = try? HostCertificate(reading: key) else { return nil }
    self = certificate
  }

  private init(reading key: SSHPublicKey) throws {
    var reader = SSHReader(key.certificateFields)
    // The serial number.
    _ = try reader.longNumber()
    try reader.expect(Self.hostType.bigEndianBytes)
    // The key's id.
    _ = try reader.string()
    var names = try reader.nested()
    principals = try names.items { try $0.text() }
    let start = Double(try reader.longNumber())
    let end = Double(try reader.longNumber())
    let criticalOptions = try reader.string()
    // The extensions, and a reserved field.
    _ = try (reader.string(), reader.string())
    authority = try reader.string()

    let signed = Array(key.bytes.dropLast(reader.rest.count))
    let signature = try reader.string()
    let now = Moment.now().wall
    guard criticalOptions.isEmpty, start <= now, now < end,
      try SSHPublicKey(authority).hasSigned(signed, with: signature)
    else { throw MalformedSSHData() }
  }

  func isFor(host: String) -> Bool { principals.contains { host.matches(sshPattern: $0) } }
}
