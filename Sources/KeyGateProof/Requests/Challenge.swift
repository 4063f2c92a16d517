import FoundationEssentials
import KeyGateOS

/// What a key signs: fresh randomness, the request, and where the log stood. The log keeps it
/// beside the signature.
package struct Challenge: Codable, Equatable, Sendable {
  private static let textLimit = 4096
  private static let namesLimit = 256

  package let nonce: Data
  package let time: Int64
  package let policy: Policy
  /// The `Action.kind`. It is text, because a later release may add kinds.
  package var action: String
  package let summary: String
  package let reason: String?
  package let command: String?
  /// The SHA-256 of the whole command, where `command` had to be shortened.
  package internal(set) var commandHash: String?
  /// The secrets that are released.
  package let secrets: [String]
  package internal(set) var variables: FileVariables?
  /// The secrets or keys that are changed.
  package let names: [String]
  /// The SHA-256 of all the names, one on each line, where `names` had to be shortened.
  package internal(set) var namesHash: String?
  package let folder: String
  /// The chain of programs that asked, one on each line.
  package let requester: String
  /// Nil for a request that no key was asked to sign.
  package let log: LogPosition?
  /// Set where the key and the request are on different machines.
  package var envelope: Envelope?
  /// Set where SSH lays down what is signed. The signature then covers none of the rest.
  package private(set) var ssh: SSHSigning?

  /// The request as bytes. docs/reference/formats.md has their order.
  package var clientData: Data {
    var fields = ["keygate-request-2", nonce.base64EncodedString(), String(time), policy.rawValue]
    fields += [action, summary, folder, requester]
    fields += [reason, command, commandHash, namesHash].map(Self.field(optional:))
    let isNearRotation = log.map { String($0.isNearRotation) }
    fields += [log?.head, isNearRotation, log?.refusalsHead].map(Self.field(optional:))
    if let variables {
      // No count starts with a letter, so these cannot be taken for what follows.
      fields += ["variables", String(variables.names.count)] + variables.names
      fields += [String(variables.codeChanging.count)] + variables.codeChanging
    }
    fields += [String(secrets.count)] + secrets + names
    return Self.netstrings(fields)
  }

  /// The bytes whose SHA-256 the key signs.
  package var signedData: Data { get throws { try ssh?.data ?? enveloping(clientData) } }

  /// The same for the bytes of a log entry, which may be of an older format.
  package func enveloping(_ clientData: Data) throws -> Data {
    try envelope?.clientData(around: sha256Bytes(clientData)) ?? clientData
  }

  package static func field(optional text: String?) -> String { text.map { "+" + $0 } ?? "" }

  /// Each field carries its length, so that no two requests share their bytes.
  package static func netstrings(_ fields: [String]) -> Data {
    Data(fields.map { "\($0.utf8.count):\($0)," }.joined().utf8)
  }
}

extension Challenge {
  /// What is too long for the log is shortened, and signed whole by its SHA-256.
  package init(
    _ request: Request, nonce: Data, time: Int64, log: LogPosition?
  ) throws {
    self.nonce = nonce
    self.time = time
    self.log = log
    policy = request.policy
    action = request.action.kind.rawValue
    summary = request.summary.shortened(to: Self.textLimit)
    reason = request.reason?.shortened(to: Self.textLimit)
    command = request.action.command?.shortened(to: Self.textLimit)
    secrets = request.action.releasedSecrets
    variables = request.action.fileVariables
    envelope = request.action.envelope
    ssh = request.action.ssh
    names = Array(request.action.changedNames.prefix(Self.namesLimit))
    requester = request.requester.chain.joined(separator: "\n")
    let path = request.requester.folder
    folder = String(validating: path, as: UTF8.self) ?? path.shellQuoted

    if let whole = request.action.command, whole.unicodeScalars.count > Self.textLimit {
      commandHash = try sha256(Data(whole.utf8))
    }
    if request.action.changedNames.count > Self.namesLimit {
      let lines = request.action.changedNames.map { $0 + "\n" }
      namesHash = try sha256(Data(lines.joined().utf8))
    }
  }
}
