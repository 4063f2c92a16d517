import FoundationEssentials
import KeyGateProof

/// One credential of a pam_u2f file.
package struct U2FCredential: Equatable, Sendable {
  /// Why a credential cannot be imported, in the words that the person is shown.
  package enum Flaw: String, Error, Sendable {
    case notACredential = "text that is not a credential"
    case resident = "a resident credential, whose id is not in the file; enrol that key again"
    case badHandle = "a credential with a damaged key handle"
    case badPublicKey = "a credential with a damaged public key"
    case unknownType = "a credential whose type is not es256, eddsa or rs256"
    case unknownOption = "a credential with an option other than +presence, +pin and +verification"
  }

  package let id: [UInt8]
  package let algorithm: Credential.Algorithm
  /// Raw, as libfido2 gives it: x and y, the Ed25519 point, or n and e.
  package let publicKey: [UInt8]
  package let policy: Policy

  /// Reads what lies between two colons: `handle,key,type,options`, or the old `handle,key`.
  ///
  /// pamu2fcfg prints no final newline, so the next user's name may be stuck to the end.
  /// `trailer` is whatever follows the credential, and nil where damage hides its end.
  package static func read(_ field: String) -> (Result<Self, Flaw>, trailer: String?) {
    let parts = field.split(separator: ",", omittingEmptySubsequences: false).map(\.trimmed)
    switch parts.count {
    case 2:
      let hex = parts[1].prefix(130)
      guard hex.hasPrefix("04"), let point = bytes(hex: hex), point.count == 65
      else { return (.failure(.badPublicKey), nil) }
      return (
        make(parts[0], .es256, Array(point.dropFirst()), .touch), parts[1].dropFirst(130).trimmed
      )
    case 3, 4:
      var rest = parts.count == 4 ? parts[3][...] : ""
      var options: Set<String> = []
      while let option = ["+presence", "+pin", "+verification"].first(where: rest.startsInAnyCase) {
        options.insert(option)
        rest = rest.dropFirst(option.count).drop(while: \.isWhitespace)
      }
      guard !rest.contains("+") else { return (.failure(.unknownOption), nil) }
      guard let algorithm = Credential.Algorithm(rawValue: parts[2].lowercased())
      else { return (.failure(.unknownType), parts.count == 4 ? String(rest) : nil) }
      // To pam_u2f, +verification alone means the key's own sensor and never the PIN.
      var policy = Policy.touch
      if options.contains("+verification") { policy = .fingerprint }
      if options.contains("+pin") { policy = .verify }
      return (make(parts[0], algorithm, bytes(base64: parts[1]), policy), String(rest))
    default:
      return (.failure(.notACredential), nil)
    }
  }

  private static func make(
    _ handle: String, _ algorithm: Credential.Algorithm, _ publicKey: [UInt8]?, _ policy: Policy
  ) -> Result<Self, Flaw> {
    guard handle != "*" else { return .failure(.resident) }
    guard let id = bytes(base64: handle), (1...1023).contains(id.count)
    else { return .failure(.badHandle) }
    guard let publicKey, publicKey.count == algorithm.publicKeySize
    else { return .failure(.badPublicKey) }
    return .success(Self(id: id, algorithm: algorithm, publicKey: publicKey, policy: policy))
  }

  /// Old entries use the URL-safe alphabet with no padding.
  private static func bytes(base64 text: String) -> [UInt8]? {
    let standard = text.utf8.map {
      $0 == UInt8(ascii: "-") ? UInt8(ascii: "+") : $0 == UInt8(ascii: "_") ? UInt8(ascii: "/") : $0
    }
    let padding = repeatElement(UInt8(ascii: "="), count: (4 - standard.count % 4) % 4)
    return Data(base64Encoded: Data(standard + padding)).map(Array.init)
  }

  private static func bytes(hex text: Substring) -> [UInt8]? {
    let digits = text.compactMap { $0.isASCII ? $0.hexDigitValue : nil }
    guard digits.count == text.count, digits.count.isMultiple(of: 2) else { return nil }
    return stride(from: 0, to: digits.count, by: 2).map { UInt8(digits[$0] << 4 | digits[$0 + 1]) }
  }
}

extension Substring {
  fileprivate func startsInAnyCase(with word: String) -> Bool {
    prefix(word.count).lowercased() == word
  }
}
