import FoundationEssentials
import Glibc
import KeyGateCrypto
import KeyGateKeys
import KeyGateMessages
import KeyGateProof
import KeyGateWire

/// What a client asks of the agent. A change to these messages takes a new name for the socket.
package enum AgentRequest: Codable {
  /// Shows that the agent runs. It stays for as long as a connection is open.
  case hello
  /// The values follow, here and wherever a request has `LeasedNames`.
  case keepLease(GraceTicket, LeasedNames)
  case keepEveryday(GraceTicket, EverydayNames)
  /// The person has seen the warning about the `.env` files of this digest.
  case acceptFiles(Data)
  /// Each of these processes may have the answer once, if it asks the same.
  case share(GraceTicket, LeasedNames, answering: LeaseUse, with: [pid_t])
  case read(LeaseUse)
  case describeEveryday
  /// The vault went from one stamp to another, and only these secrets changed.
  case vaultChanged(from: [Int], to: [Int], names: [String])
  /// The everyday secrets of a vault that had this stamp before.
  case renewEveryday(from: [Int], EverydayNames)
  /// The key's age identity follows, and the copies of other keys' that it may use.
  case keepAgeIdentity(GraceTicket)
  /// Further identities follow, to be kept with the one that serves this client.
  case addAgeIdentity(AgeIdentityLabel, Policy)
  case unwrap([WrappedFileKey], AgeIdentityLabel, LeaseUse)
  /// The digest of a login that a tool was just given follows.
  case noteLogin(secret: String)
  /// The digest of a login that a tool wants stored follows.
  case checkLogin(secret: String)
  /// The PIN follows.
  case keepPIN(GraceTicket, KeyNode, Credential)
  case holdsPIN(KeyNode)
  case sign(SigningRequest)
  case forgetPINs
  case forgetEverything
  case list
}

/// What the agent answers.
package enum AgentReply: Codable {
  case done
  /// It holds nothing that serves the request.
  case nothing
  /// The values follow, in the order of the names.
  case secrets(GraceTicket, names: [String])
  case everyday(EverydayState)
  /// The file's key follows, if the identity opens it.
  case unwrapped
  /// It has the client's own age identity, and not the one that was named.
  case otherAgeIdentity
  /// The key waits for a person. Another reply follows.
  case waiting
  /// The hmac-secret output follows, if there is one.
  case signed(Assertion, Credential)
  /// The key's own refusal, as a `FidoStatus`.
  case refusedByKey(Int32)
  case failed(RelayedError)
  case holds([HeldItem])

  package init(_ error: any Error) {
    self = (error as? FidoStatus).map { .refusedByKey($0.code) } ?? .failed(RelayedError(error))
  }

  /// Throws the error that this reply carries, if it is one.
  func check() throws {
    switch self {
    case .refusedByKey(let code): throw FidoStatus(code)
    case .failed(let relayed): throw relayed.error
    default: break
    }
  }
}

/// What the values of a lease are, in their order.
package struct LeasedNames: Codable {
  package let names: [String]
  /// The patterns of which they are every match in the vault.
  package let complete: [String]
  /// The stamp of that vault.
  package let vault: [Int]

  package var withoutSecrets: LeasedNames { LeasedNames(names: [], complete: [], vault: vault) }
}

/// The same for the lease of the `lease` setting.
package struct EverydayNames: Codable {
  /// The `lease-secrets` setting that chose them.
  package let patterns: [String]
  package let leased: LeasedNames
  /// The vault's other secrets. Nil if there is too much for the agent, and no value follows.
  package let leftOut: [String]?
}

/// What a client must know of that lease, to say why a request needs the key.
package struct EverydayState: Codable, Sendable {
  package let strength: Policy
  package let isTooLarge: Bool
  package let acceptedFiles: [Data]

  package init(strength: Policy, isTooLarge: Bool, acceptedFiles: [Data]) {
    self.strength = strength
    self.isTooLarge = isTooLarge
    self.acceptedFiles = acceptedFiles
  }
}

/// Which age identity is meant.
package enum AgeIdentityLabel: Codable, Hashable, Sendable {
  case enrolledKey
  /// Those that take the same key another touch, such as its own for another policy.
  case otherOfEnrolledKey
  case fido2Hmac([UInt8])
}

/// A request for a signature with the remembered PIN. It cannot waive the touch.
package struct SigningRequest: Codable {
  package let node: KeyNode
  package let clientData: Data
  package let credentials: [Credential]
  package let salts: [[UInt8]]
}

/// One thing that the agent holds, with nothing secret in it.
package enum HeldItem: Codable {
  case lease(
    names: [String], complete: [String], seconds: Double, keyName: String, policy: Policy,
    servesPeer: Bool, isEveryday: Bool)
  case pin(seconds: Double, keyName: String)
  case watchedKey(name: String)
}

extension Locations {
  /// Each set of files has an agent of its own, so that a second home gets nothing of the first's.
  package func agentSocket() throws -> UserSocket {
    // A checksum is enough, and loading SHA-256 would take a quarter of a leased read's time.
    let store = "\(data)\0\(state)".utf8.reduce(UInt64(0)) { $0 &* 1_000_003 &+ UInt64($1) }
    return UserSocket(named: "agent-4-\(String(store, radix: 16))", in: try runtimeFolder())
  }
}
