import KeyGateKeys
import KeyGateOpenSSH
import KeyGateProof

/// Asks one attached key to sign with an SSH key.
///
/// A key shows a `verify-required` credential only after its PIN, so it cannot first prove that it
/// holds that one. It proves instead that it is an enrolled key, which saves a touch to pick it.
struct SSHKeyAsker: Sendable {
  let question: Question
  let flags: SSHIdentity.Flags
  /// KeyGate's credentials on the key that is known to hold the SSH key.
  let holders: [KeyRecord]
  let enrolled: [KeyRecord]
  /// The key that is asked has stayed plugged in since it last signed with the SSH key.
  let hasStayedIn: Bool

  private var key: KeyRecord { question.keys[0] }
  private var absence: KeyGateError { .sshKeyElsewhere(key) }
  private var signer: Signer { Signer(question: question, secret: nil, notEnrolledError: absence) }

  func ask(_ device: OpenKey) throws -> KeyOutcome<Signer.Signed> {
    if !flags.contains(.verifyRequired) {
      do { return try failingAtOnce { try signer.ask(device) } } catch let error as KeyGateError {
        // `ssh-add -K` leaves that flag off for a key with a sensor.
        guard error == absence, flags.contains(.resident), device.info.hasFingerprint else {
          throw error
        }
      }
    }
    guard device.info.canVerify else { throw absence }
    return try failingAtOnce {
      try device.verifying(.verify, as: recipient(device)) { device, verification in
        try failingAtOnce { try signer.sign(with: [key], on: device, verification) }
      }
    }
  }

  private func recipient(_ device: OpenKey) throws -> PINRecipient {
    guard !hasStayedIn else {
      device.reportMatch()
      return .stayedIn(name: holders.first?.name)
    }
    if let match = try device.authenticator.match(among: holders.isEmpty ? enrolled : holders) {
      device.reportMatch(mayBeStranger: match.evidence == .none)
      return match.evidence == .signature ? .proven(match.keys[0]) : .unproven(match.keys)
    }
    guard holders.isEmpty else { throw absence }
    // Nothing is known of this key, so it gets the PIN only once the person has picked it by a touch.
    var hidden = key
    hidden.isHidden = true
    hidden.aaguid = device.info.aaguid
    device.reportMatch(mayBeStranger: true)
    return .unproven([hidden])
  }

  /// Another request would wait for the right key. ssh has other keys to try.
  private func failingAtOnce<Value>(_ work: () throws -> Value) throws -> Value {
    do { return try work() } catch  where KeyGateError(error).code == .keyNotEnrolled {
      throw absence
    }
  }
}
