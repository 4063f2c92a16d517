import KeyGateProof

// What a touch approves for age and sops.
extension Action {
  static let deriveAgeRecipient = Action(.ageRecipient, "Work out this key's age recipient")
  static let backUpAgeIdentities = Action(
    .addKeyToVault, "Let your keys and the recovery key open each other's age files")
  package static let decryptAgeFile = Action(.ageDecrypt, "Decrypt an age file")
  /// The identity of a key's second recipient then serves for as long as its first does.
  static let decryptForOtherRecipient = Action(
    .ageDecrypt, "Decrypt any age file for this key's other recipients too")

  /// With `andOthers`, the identity then serves for as long as the caller's other age files do.
  package static func decryptFido2HmacFile(andOthers: Bool) -> Action {
    let later = andOthers ? ", and later ones for the same identity" : ""
    return Action(.ageDecrypt, "Decrypt a file of age-plugin-fido2-hmac" + later)
  }
}

extension Request.Step {
  static func backUpNextKey(_ names: [String]) -> Self {
    Self("Next is " + names.map(\.quoted).joined(separator: " or "), followsAction: true)
  }
}
