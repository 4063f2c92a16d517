extension VirtualKey {
  /// One message to a key.
  package enum Request: Sendable, Hashable {
    case initialize, getInfo, makeCredential, cancel
    case getAssertion(up: Bool, credentials: Int)
    case clientPIN(PINCommand)
    case u2f(U2FCommand)
    case bioEnrollment(BioSubcommand)
    /// Anything else, such as a wink or a ping.
    case other

    package var command: Command {
      switch self {
      case .initialize: .initialize
      case .getInfo: .getInfo
      case .makeCredential: .makeCredential
      case .cancel: .cancel
      case .getAssertion: .getAssertion
      case .clientPIN: .clientPIN
      case .u2f: .u2f
      case .bioEnrollment, .other: .other
      }
    }
  }

  /// A request without its details.
  package enum Command: Sendable, CaseIterable {
    case initialize, getInfo, makeCredential, getAssertion, clientPIN, u2f, cancel, other
  }

  /// The subcommands of CTAP's authenticatorClientPIN.
  package enum PINCommand: Int, Sendable {
    case getPINRetries = 1
    case getKeyAgreement, setPIN, changePIN, getPINToken, getTokenUsingUV, getUVRetries
    case getTokenUsingPIN = 9
  }

  /// The subcommands of CTAP's authenticatorBioEnrollment.
  package enum BioSubcommand: Int, Sendable {
    case begin = 1
    case nextSample, cancel, list, rename, remove, describeSensor
  }

  /// The requests of U2F. `check` asks, with no touch, whether a key handle is the key's own.
  package enum U2FCommand: Sendable { case register, check, authenticate, version }
}
