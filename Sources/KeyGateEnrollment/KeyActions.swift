import KeyGateOS
import KeyGateProof

// What a touch approves when keys are managed.
extension Action {
  package static func enrollKey(named name: String?) -> Action {
    Action(.enrollKey, "Enrol a key", changing: [name].compactMap { $0 })
  }

  package static func importKeys(_ names: [String]) -> Action {
    Action(.importKeys, "Import \(counted(names.count, "key")) from pam_u2f", changing: names)
  }

  package static func removeKey(_ name: String) -> Action {
    Action(.removeKey, "Remove the key \(name.quoted)", changing: [name])
  }

  package static func removeLostKeys(_ names: [String]) -> Action {
    Action(.removeKey, "Remove every lost key", changing: names)
  }

  package static let identifyKey = Action(.removeKey, "Show which of your keys this is, to keep it")
  static let setPIN = Action(.setPIN, "Set the key's PIN")
  static let changePIN = Action(.setPIN, "Change the key's PIN")
}

extension Request.Step {
  static let approveEnrollment = Self("Approve enrolling another key, with an enrolled one")
  static let approveSystemEnrollment = Self(
    "Approve enrolling another key for sudo, with an enrolled one")
  static let makeCredential = Self("Enrol the new key (step 1 of 2)")
  static let makeSystemCredential = Self("Enrol the new key for sudo, lockers and rules")
  static let proveCredential = Self("Prove that the new key works (step 2 of 2)")
  static let proveCredentialAndCreateVault = Self(
    "Prove that the new key works, and create the vault (step 2 of 2)")
}
