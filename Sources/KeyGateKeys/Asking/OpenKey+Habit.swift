import KeyGateOS
import KeyGateProof

// Learning whether a model blinks for a credential that is not its own. A key of a model that does
// not can be asked to sign with no silent probe first.
extension OpenKey {
  /// A key that takes longer to refuse may be waiting for a touch without saying so.
  private static let longestRefusal = Duration.milliseconds(500)
  private static let otherRelyingParty = "keygate:nobody"

  /// It asks for `own` under another relying party, which to the key is a stranger's credential.
  /// A request for a touch must follow at once, since the person has been prompted by then.
  func blinksForStrangers(testedWith own: Credential) throws -> Bool {
    let foreign = Credential(
      id: own.id, relyingParty: Self.otherRelyingParty, algorithm: own.algorithm,
      publicKey: own.publicKey)
    // To some keys, being plugged in is one touch. The first request would only use that up.
    return try !refusesAtOnce(foreign) || !refusesAtOnce(foreign)
  }

  private func refusesAtOnce(_ credential: Credential) throws -> Bool {
    var request = AssertionRequest(randomBytes(32), credentials: [credential], needsTouch: true)
    request.stopsAtBlink = true
    var hasBlinked = false
    let asked = ContinuousClock.now
    do { _ = try sign(request) { hasBlinked = true } } catch let status as FidoStatus {
      return status.isAbsent && !hasBlinked && .now - asked < Self.longestRefusal
    }
    return false
  }
}

extension Ledger {
  /// Nil until a key of this model has been tested.
  func blinksForStrangers(_ model: String?) -> Bool? {
    let habits = uses.compactMap(\.habit).filter { $0.model == model }
    return habits.isEmpty ? nil : habits.contains(where: \.blinksForStrangers)
  }
}
