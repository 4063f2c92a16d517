import KeyGateOS
import KeyGateSimulator
import KeyGateTestSupport
import KeyGateWire

/// A login with the key's PIN, with and without the unsealing of the password for the keyring.
func measureKeyring() throws {
  let desk = try Desk()
  let key = try desk.plug { $0.pin = "4711" }
  try desk.answerPIN("4711")
  let module = "\(Desk.programs)/pam_keygate.so"
  try desk.shell(
    """
    set -e
    keygate reset --system --yes && keygate enroll --system
    echo "root:$(perl -e 'print crypt(q(correct-horse), q($5$salt))'):::::::" >/etc/shadow
    echo correct-horse | keygate pam keyring
    echo 'auth required \(module) policy=verify locker' >/etc/pam.d/plain
    printf 'auth required \(module) %s\\n' 'policy=verify locker keyring' if=unsealed >/etc/pam.d/keyring
    rm -f \(ServiceSocket.pam.path)
    """
  ).require()
  let service = try desk.launch(["\(Desk.programs)/keygated"])
  defer { withExtendedLifetime(service) {} }
  try eventually("the service") { ServiceSocket.pam.isListening }
  key.configuration.latency = .benchmark

  func logIn(at name: String) throws -> [Double] {
    key.clearRecord()
    let whole = try time {
      try desk.launch(["pamtester", name, "root", "authenticate"], input: Array("pin:4711\n".utf8))
        .wait().require()
    }
    return [whole, Double(key.touchCount)]
  }
  let results = try interleave([{ try logIn(at: "plain") }, { try logIn(at: "keyring") }])
  let added = results[1][0] - results[0][0]
  let touches = results[1][1] - results[0][1]
  row(
    "Opening the keyring, on top of a login of \(results[0][0].text(0)) ms (ms)", added.text(),
    "100",
    verdict(added, atMost: 100))
  row("Touches that it adds", touches.text(0), "0", verdict(touches, atMost: 0))
}
