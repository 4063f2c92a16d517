import KeyGateKeyring
import KeyGateKeys
import KeyGateOS
import KeyGatePAMEditor
import KeyGatePAMService
import KeyGateProof

extension PamDoctor {
  /// Which of the account's keys open its keyring. Nothing here keeps it from logging in.
  func keyring(of account: Account) -> [Finding] {
    let check = "keyring \(account.name.escaped)"
    let fix = "Run `sudo keygate pam keyring --user \(account.name.shellQuoted)`"
    let copies = PasswordCopies(Engine(.system(account), settings: Settings()))
    do {
      guard let sealed = try copies.load() else {
        guard folder.unsealsPassword,
          (try? copies.keys().without.isEmpty) == false
        else { return [] }
        let message = "No password is sealed, so a login with the key leaves the keyring locked."
        return [Finding(check, .note, message, fix: fix + ".")]
      }
      guard !sealed.copies.contains(where: { $0.isStale(for: account) }) else {
        return [
          Finding(check, .note, "The password has changed since it was sealed.", fix: fix + ".")
        ]
      }
      let keys = try copies.keys()
      let lacking = keys.without.filter { $0.has(.secrets) }.map(\.name.quoted)
      guard lacking.isEmpty else {
        let message = "It does not open with \(lacking.joined(separator: " or "))."
        return [Finding(check, .note, message, fix: fix + ", with that key plugged in.")]
      }
      return [Finding(check, .ok, "The password is sealed to \(counted(keys.with.count, "key")).")]
    } catch { return [Finding(check, .note, error)] }
  }
}
