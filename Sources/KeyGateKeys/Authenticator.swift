import FoundationEssentials
import KeyGateOS
import KeyGateProof

/// An open FIDO key, wherever it is. It belongs to the thread that opened it.
///
/// Nothing that it returns is trusted: a `Session` checks each signature itself. A refusal by the key
/// is thrown as a `FidoStatus`. When the `Cancellation` that it was opened with fires, a call in
/// progress tells the key to stop blinking, and throws.
package protocol Authenticator: AnyObject {
  /// Called whenever the key says that it waits for a person.
  typealias OnWaiting = () -> Void

  var node: KeyNode { get }
  /// What the key said of itself when it was opened.
  var info: KeyInfo { get }
  /// How the key is reached, for a bug report.
  var transport: String { get }
  /// What became of the PIN in the latest request for a credential, a signature or a touch.
  var pinStatus: PINStatus { get }

  /// Nil where the key is reached in a way that only signs.
  var settings: (any KeySettings)? { get }

  /// All of the reply to getInfo, for a bug report. Nil for a key that is used through U2F.
  func describeModel() throws -> KeyDescription?
  /// The PIN tries that the key has left. Asking spends none.
  func pinTries() throws -> Int
  /// Powers a card anew, which it takes for another touch. Only a typed PIN may stand in for that.
  func resetCard() throws
  /// Gives the key a new PIN. `old` is `none` for a key that has none yet.
  func setPIN(_ new: SecretBytes, old: Verification) throws

  /// Makes a credential that is not discoverable.
  func makeCredential(_ request: CredentialRequest, onWaiting: @escaping OnWaiting) throws
    -> Credential
  /// Has the key sign. A request with no touch fails soon if the key hangs or waits for a person.
  func getAssertion(_ request: AssertionRequest, onWaiting: @escaping OnWaiting) throws
    -> AssertionReply
  /// Blinks until touched. The touch is unsigned: it picks a key and proves nothing.
  /// Returns whether the key waited at all, since one that answers at once was not touched.
  func waitForSelection(onWaiting: @escaping OnWaiting) throws -> Bool
}

extension Authenticator {
  package var settings: (any KeySettings)? { nil }
  package func resetCard() throws {}
}

/// How the person proves who they are, beyond the touch.
package enum Verification: Sendable {
  case none
  case fingerprint
  case pin(SecretBytes)
  /// A PIN that this process does not have. Only the `Authenticator` that keeps it can send it.
  case rememberedPIN

  /// Whether the person typed a PIN for this command.
  var isTyped: Bool {
    guard case .pin = self else { return false }
    return true
  }

  /// The strongest policy that a signature made this way can meet.
  package var strength: Policy {
    switch self {
    case .none: .touch
    case .pin, .rememberedPIN: .verify
    case .fingerprint: .fingerprint
    }
  }
}

/// Whether a PIN left this process, and how far it got.
package enum PINStatus: Sendable {
  case notSent
  /// The request went no further, so the PIN may have been wrong.
  case sent
  /// The key took the PIN, and the request went on.
  case accepted
}

/// The parameters of CTAP's authenticatorMakeCredential.
package struct CredentialRequest: Sendable {
  package let algorithm: Credential.Algorithm
  package let relyingParty: String
  /// The key refuses if it holds one of these.
  package let excluded: [Credential]
  package let verification: Verification

  package init(
    _ algorithm: Credential.Algorithm, relyingParty: String, excluded: [Credential],
    verification: Verification
  ) {
    self.algorithm = algorithm
    self.relyingParty = relyingParty
    self.excluded = excluded
    self.verification = verification
  }
}

/// The parameters of CTAP's authenticatorGetAssertion.
package struct AssertionRequest: Sendable {
  /// The key signs the SHA-256 of this.
  package let clientData: Data
  /// A list that the key accepts, all of one relying party.
  package let credentials: [Credential]
  package let needsTouch: Bool
  package let verification: Verification
  /// Up to two hmac-secret salts, of 32 bytes each.
  package let salts: [[UInt8]]
  /// The request is cancelled as soon as the key says that it waits for a person.
  var stopsAtBlink = false

  package init(
    _ clientData: Data, credentials: [Credential], needsTouch: Bool,
    verification: Verification = .none, salts: [[UInt8]] = []
  ) {
    self.clientData = clientData
    self.credentials = credentials
    self.needsTouch = needsTouch
    self.verification = verification
    self.salts = salts
  }
}

/// A key's answer. Nothing in it has been verified.
package struct AssertionReply: Sendable {
  /// Nil if the key named one that it was not asked about.
  package let credential: Credential?
  package let assertion: Assertion
  /// The hmac-secret output: 32 bytes for each salt.
  package let secret: SecretBytes?

  package init(credential: Credential?, assertion: Assertion, secret: SecretBytes?) {
    self.credential = credential
    self.assertion = assertion
    self.secret = secret
  }
}
