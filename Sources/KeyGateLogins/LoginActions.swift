import KeyGateProof

// A credential helper's requests. `tool` is git, Docker or AWS. A place is never shortened, since its
// end says whose it is.
extension Action {
  package static func giveLogin(tool: String, place: String, secrets: [String]) -> Action {
    var action = Action(.readSecrets, "Give \(tool) the login for \(place)", releasing: secrets)
    action.allowsMissingSecrets = true
    return action
  }

  static func storeLogin(tool: String, place: String, secret: String) -> Action {
    Action(.storeSecrets, "Store \(tool)'s login for \(place)", changing: [secret])
  }

  static func eraseLogin(tool: String, place: String, secret: String) -> Action {
    Action(.removeSecrets, "Erase \(tool)'s login for \(place)", changing: [secret])
  }
}
