import KeyGateKeys
import KeyGateOS
import KeyGateProof
import KeyGateVault

/// `keygate pam keyring`: it seals an account's login password to each of its system keys.
package struct PasswordSealer {
  /// Which keys open the keyring afterwards.
  package struct Outcome: Sendable {
    package let with: [KeyRecord]
    package let without: [KeyRecord]
    /// Why an attached key got no copy.
    package let obstacle: KeyGateError?
  }

  private static let action = Action(.sealPassword, "Seal the login password")

  private let engine: Engine

  package init(_ engine: Engine) { self.engine = engine }

  /// Throws what can be known to fail before a password is typed.
  package func checkIsReady() throws {
    let keys = try engine.keys.enrolled()
    guard keys.contains(where: { $0.has(.secrets) }) else {
      throw KeyGateError.secretsUnsupported(keys[0].name)
    }
    _ = try Age(engine.waitLimit)
  }

  /// A key must be attached only for its first copy. One that is attached is asked each time, which
  /// mends a copy that it no longer opens. It throws if no key has one in the end.
  package func seal(_ password: LoginPassword, for caller: Caller) throws -> Outcome {
    let copies = PasswordCopies(engine)
    try copies.renew(with: password)
    var obstacle: KeyGateError?
    do { try sealToAttachedKeys(password, for: caller) } catch {
      let error = KeyGateError(error)
      guard try !copies.keys().with.isEmpty, error.code != .cancelled else { throw error }
      if !Self.isAbsence(error) { obstacle = error }
    }
    let keys = try copies.keys()
    return Outcome(with: keys.with, without: keys.without, obstacle: obstacle)
  }

  private func sealToAttachedKeys(_ password: LoginPassword, for caller: Caller) throws {
    var caller = caller
    var remaining = try engine.keys.enrolled().filter { $0.has(.secrets) }
    while !remaining.isEmpty {
      if try PasswordCopies(engine).load() != nil {
        // A spare may well be in a drawer, so nobody waits for it.
        caller.patience = .none
        caller.isRefusal = { !Self.isAbsence($0) }
      }
      let session = try KeySession(Self.action, for: caller, on: engine)
      let done = try session.seal(password, toOneOf: remaining)
      remaining.removeAll { $0.id == done.id }
    }
  }

  private static func isAbsence(_ error: KeyGateError) -> Bool {
    [.noKey, .keyNotEnrolled].contains(error.code)
  }
}
