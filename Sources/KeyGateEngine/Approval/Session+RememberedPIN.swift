import KeyGateFIDO
import KeyGateModel
import KeyGateOS

/// Another process that keeps a PIN, and sends it to the key by itself. It never hands it back.
package protocol PINKeeper: Sendable {
  /// Reaches `node` through the keeper, or is nil if no PIN is kept for it. The key takes
  /// `Verification.rememberedPIN`, and throws `wrongPIN` or `pinUnavailable` if that does not serve.
  func source(for node: KeyNode, info: KeyInfo) -> (any AuthenticatorSource)?

  /// Best effort: if the PIN cannot be kept, it is asked for again next time.
  func remember(_ pin: SecretBytes, acceptedIn proof: Proof)
}

extension Session {
  /// Nil if the PIN has to be typed. The signature is checked here like any other.
  func finishWithRememberedPIN<Value>(_ pending: PendingPIN<Value>) throws -> Value? {
    guard !request.action.changesAccess,
      let source = caller.pinKeeper?.source(for: pending.node, info: pending.info)
    else {
      return nil
    }
    do {
      let value = try race(on: pending.node, through: source) {
        try pending.work($0, .rememberedPIN)
      }
      usedRememberedPIN = true
      return value
    } catch let error as KeyGateError where error.code == .wrongPIN {
      // Nobody mistyped anything, so this costs no attempt.
      caller.interaction.report(.retrying(error))
      return nil
    } catch let error as KeyGateError where error.code == .pinUnavailable {
      return nil
    }
  }

  /// Offers the keeper a PIN that was typed for `proof`.
  func rememberPIN(of proof: Proof) {
    guard let acceptedPIN, acceptedPIN.node == proof.node else { return }
    caller.pinKeeper?.remember(acceptedPIN.pin, acceptedIn: proof)
  }
}
