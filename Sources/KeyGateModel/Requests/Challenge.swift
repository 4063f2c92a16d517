import FoundationEssentials
import KeyGateOS

/// What a key signs: fresh randomness and the request. The log keeps it beside the signature.
package struct Challenge: Codable, Equatable, Sendable {
  /// Longer text is shortened, and says so, before it is signed.
  private static let textLimit = 4096

  package let nonce: Data
  package let time: Int64
  package let policy: Policy
  package let reason: String
  package let command: String?
  package let secrets: [String]
  package let folder: String
  /// The chain of programs that asked, one on each line.
  private let requester: String

  /// The program that asked, then the programs that started it.
  package var chain: [String] {
    requester.utf8.split(separator: 0x0a).map { String(decoding: $0, as: UTF8.self) }
  }

  package init(_ request: Request, at now: Moment) {
    nonce = randomBytes(32)
    time = Int64(now.wall)
    policy = request.policy
    reason = request.reason.shortened(to: Self.textLimit)
    command = request.command?.shortened(to: Self.textLimit)
    secrets = request.secrets
    requester = request.chain.joined(separator: "\n")
    folder = String(validating: request.folder, as: UTF8.self) ?? request.folder.shellQuoted
  }

  /// Netstrings, so that no two requests share their bytes. docs/formats.md has the order.
  package var clientData: Data {
    let fields =
      [
        "keygate-request-1", nonce.base64EncodedString(), String(time), policy.rawValue, reason,
        command.map { "+" + $0 } ?? "", folder, requester,
      ] + secrets
    return Data(fields.map { "\($0.utf8.count):\($0)," }.joined().utf8)
  }
}
