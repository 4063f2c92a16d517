import FoundationEssentials
import Glibc
import KeyGateEngine
import KeyGateModel
import KeyGateOS

/// A request for leased secrets, with what the log needs to say of it.
package struct LeaseUse: Codable {
  /// The actions that a lease can serve. Coding an enum takes time for every case that it has, so
  /// sending an `Action` would slow each leased read.
  private enum LeasedAction: Codable {
    case run(command: String, secrets: [String], variables: FileVariables?)
    case printEnvironment(secrets: [String], variables: FileVariables?)
    case exportSecrets(pattern: String)
    case readSecrets([String])
    case giveLogin(tool: String, place: String, secrets: [String])
    case decrypt(isFido2Hmac: Bool)
  }

  private let leased: LeasedAction
  private let reason: String?
  package let policy: Policy
  private let requester: pid_t
  private let folder: Data

  /// Nil for a request that no lease can serve.
  init?(_ request: Request) {
    switch request.action {
    case .run(let command, let secrets, let variables):
      leased = .run(command: command, secrets: secrets, variables: variables)
    case .printEnvironment(let secrets, let variables):
      leased = .printEnvironment(secrets: secrets, variables: variables)
    case .exportSecrets(let pattern): leased = .exportSecrets(pattern: pattern)
    case .readSecrets(let names): leased = .readSecrets(names)
    case .giveLogin(let tool, let place, let secrets):
      leased = .giveLogin(tool: tool, place: place, secrets: secrets)
    case .decryptAgeFile: leased = .decrypt(isFido2Hmac: false)
    case .decryptFido2HmacFile(andOthers: false): leased = .decrypt(isFido2Hmac: true)
    default: return nil
    }
    reason = request.reason
    policy = request.policy
    requester = request.requester.process
    folder = Data(request.requester.folder)
  }

  package var action: Action {
    switch leased {
    case .run(let command, let secrets, let variables):
      .run(command: command, secrets: secrets, variables: variables)
    case .printEnvironment(let secrets, let variables):
      .printEnvironment(secrets: secrets, variables: variables)
    case .exportSecrets(let pattern): .exportSecrets(pattern: pattern)
    case .readSecrets(let names): .readSecrets(names)
    case .giveLogin(let tool, let place, let secrets):
      .giveLogin(tool: tool, place: place, secrets: secrets)
    case .decrypt(isFido2Hmac: false): .decryptAgeFile
    case .decrypt(isFido2Hmac: true): .decryptFido2HmacFile(andOthers: false)
    }
  }

  /// `peer` may name itself or its parent as the requester, and nobody else.
  package func request(from peer: pid_t) -> Request {
    let process = ProcessStatus(of: peer)?.parent == requester ? requester : peer
    return Request(
      action, reason: reason,
      policy: policy, requester: Requester(process: process, folder: Array(folder)))
  }
}
