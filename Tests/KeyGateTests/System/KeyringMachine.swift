import KeyGateOS
import KeyGateSimulator
import KeyGateTestSupport
import Testing

/// A `PamMachine` on which alice logs in at `lightdm`, with the key "blue". The keyring's module there
/// is pam_exec under KWallet's name, which notes the password that it gets. Like KWallet's, it asks for
/// one if there is none. `Tests/Greeters` runs the real ones.
struct KeyringMachine {
  static let file = "/var/lib/keygate/1001.password.json"
  static let stack = """
    auth requisite pam_nologin.so
    auth [success=1 default=ignore] pam_unix.so nodelay
    auth requisite pam_exec.so quiet /run/count-failure
    auth required pam_permit.so
    auth optional pam_kwallet5.so expose_authtok /run/note-password
    """

  let machine: PamMachine
  var key: VirtualKey { machine.key }

  /// With `isHostile`, the service's children do as /run/hostile says.
  init(isHostile: Bool = false) throws {
    machine = try PamMachine(isHostile: isHostile)
    try machine.run(
      """
      set -e
      echo alice:x:1001:1001::/:/bin/sh >>/etc/passwd
      cp /run/modules/pam_exec.so /run/modules/pam_kwallet5.so
      printf '#!/bin/sh\\ncat >>/run/seen\\n' >/run/note-password
      printf '#!/bin/sh\\necho >>/run/failures; exit 1\\n' >/run/count-failure
      chmod 755 /run/note-password /run/count-failure
      install -m 666 /dev/null /run/seen
      keygate enroll --system --user alice --name blue
      """
    ).ends(0)
    try setPassword(PamMachine.password)
    try machine.write(["lightdm": Self.stack])
  }

  func setPassword(_ password: String) throws {
    let hash = "$(perl -e 'print crypt($ARGV[0], q($5$rounds=1000$salt))' \(password.shellQuoted))"
    try machine.run("echo \"alice:\(hash):::::::\" >/etc/shadow").ends(0)
  }

  @discardableResult
  func seal(_ password: String = PamMachine.password) throws -> Outcome {
    defer { key.clearRecord() }
    return try machine.run("echo \(password.shellQuoted) | keygate pam keyring --user alice")
  }

  /// Seals the password, and lets the key open the keyring.
  func setUp() throws {
    try seal().ends(0, #"to "blue""#)
    try machine.enable("lightdm --passwordless --keyring --user alice").ends(0, "same touch")
  }

  /// Types `text` once. `keyring` is what the keyring's module was given.
  func logIn(
    typing text: String = "pin:4711", at service: String = "lightdm", by caller: String = ""
  )
    throws -> (outcome: Outcome, keyring: String)
  {
    let outcome = try machine.run(
      ": >/run/seen; echo \(text.shellQuoted) | \(caller) pamtester \(service) alice authenticate")
    return (outcome, try machine.run("tr -d '\\0' </run/seen").out)
  }

  /// A login that must work, whatever becomes of the keyring.
  func keyringAfterLogin(saying words: String = "Touch your") throws -> String {
    let login = try logIn()
    login.outcome.ends(0, words)
    return login.keyring
  }

  /// Plugs in another key, and enrols it as "red" with the approval of "blue".
  @discardableResult
  func enrollSpare(_ configure: (inout VirtualKey.Configuration) -> Void = { $0.pin = "4711" })
    throws -> (key: VirtualKey, outcome: Outcome)
  {
    let spare = try machine.desk.plug(configure)
    return (spare, try machine.run("keygate enroll --system --user alice --name red"))
  }
}
