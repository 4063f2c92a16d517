import KeyGateOS

/// Writes the few types of ASN.1 in which libcrypto and libfido2 take keys and signatures.
enum DER: UInt8 {
  case integer = 0x02
  case bitString = 0x03
  case null = 0x05
  case objectIdentifier = 0x06
  case sequence = 0x30

  func of(_ parts: [UInt8]...) -> [UInt8] {
    let content = Array(parts.joined())
    guard content.count >= 0x80 else { return [rawValue, UInt8(content.count)] + content }
    let digits = Array(UInt32(content.count).bigEndianBytes.drop { $0 == 0 })
    let head = [rawValue, 0x80 | UInt8(digits.count)]
    return head + digits + content
  }

  /// SSH writes an integer's bytes as DER does, so only the framing changes.
  static func signature(ofECDSA signature: [UInt8], curveSize: Int) throws -> [UInt8] {
    var reader = SSHReader(signature)
    let integers = try [reader.string(), reader.string()]
    // One more byte keeps an integer positive.
    guard integers.allSatisfy({ $0.count <= curveSize + 1 }) else { throw MalformedSSHData() }
    return sequence.of(integers.flatMap { integer.of($0) })
  }
}
