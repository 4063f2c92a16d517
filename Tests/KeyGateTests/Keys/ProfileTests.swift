import Glibc
import KeyGateSimulator
import KeyGateTestSupport
import Testing

/// Every flow on every profile, through `keygate-sim --profile` as a person would run it.
@Suite(.timeLimited, .needsDesk, .needs("age", "fido2-assert")) struct ProfileTests {
  let desk: Desk
  init() throws { desk = try Desk() }

  private func play(
    _ script: String, on profile: VirtualKey.Profile, pin: String?, through launcher: [String] = []
  ) throws -> Outcome {
    try desk.answerPIN(pin ?? "")
    desk.environment["LD_PRELOAD"] = nil
    let simulator =
      ["\(Desk.programs)/keygate-sim", "--profile", profile.rawValue]
      + (pin.map { ["--pin", $0] } ?? [])
    return try desk.launch(launcher + simulator + ["--", "sh", "-exc", script]).wait()
  }

  @Test(arguments: VirtualKey.Profile.allCases)
  func libfido2sOwnToolsCanUseIt(profile: VirtualKey.Profile) throws {
    let script = """
      zeros=$(head -c 32 /dev/zero | base64)
      printf '%s\\n' "$zeros" peer me "$zeros" | fido2-cred -M /dev/hidraw0 | fido2-cred -V >made
      tail -n +2 made >public.pem
      printf '%s\\n' "$zeros" peer "$(head -n 1 made)" | fido2-assert -G -p /dev/hidraw0 >signed
      fido2-assert -V -p -i signed public.pem
      """
    let key = try desk.plug {
      profile.apply(to: &$0)
      $0.fingerprint = .noSensor
    }
    try desk.launch(["sh", "-exc", script]).wait().ends(0)
    #expect(key.touchCount > 0)
  }

  @Test(arguments: VirtualKey.Profile.allCases)
  func withNoPINItEnrolsAndUnlocks(profile: VirtualKey.Profile) throws {
    let vault = "keygate secret init --policy touch >/dev/null; keygate secret list"
    let script = """
      keygate enroll; keygate status; keygate unlock; keygate doctor --report
      keygate-sim unplug; keygate-sim plug; keygate exec true
      if keygate enroll; then exit 9; fi
      \(profile.isU2FOnly ? "" : vault)
      keygate log --verify
      """
    try play(script, on: profile, pin: nil).ends(0, "already enrolled")
  }

  @Test(arguments: VirtualKey.Profile.allCases.filter { !$0.isU2FOnly })
  func withAPINItVerifiesAndOpensAVault(profile: VirtualKey.Profile) throws {
    let script = """
      keygate enroll; keygate-sim unplug; keygate-sim plug; keygate unlock
      keygate-sim unplug; keygate-sim plug; keygate unlock --policy verify --json
      keygate secret init >recovery.txt; printf s3cret | keygate secret set A
      keygate-sim unplug; keygate-sim plug; keygate secret get A
      keygate-sim status; keygate status --json
      """
    let outcome = try play(script, on: profile, pin: "4711")
    outcome.ends(0, #""verified":true"#, "s3cret", "pin_tries=8", #""attempts_remaining":3"#)
    let hasOneSecret: [VirtualKey.Profile] = [
      .canokey1, .nitrokeyFIDO2, .solo3, .trezor, .trezorLocked,
    ]
    #expect(outcome.err.contains("same secret with and without") == hasOneSecret.contains(profile))
  }

  @Test(arguments: VirtualKey.Profile.allCases.filter(\.isU2FOnly))
  func aU2FKeyRefusesWhatItCannotProve(profile: VirtualKey.Profile) throws {
    let script = "keygate enroll; keygate secret init || keygate unlock --policy verify"
    try play(script, on: profile, pin: nil).ends(4, "no hmac-secret", "U2F only")
  }

  @Test(.needs("pamtester", "unshare"), .needsPAMModule, arguments: VirtualKey.Profile.allCases)
  func itPassesPAM(profile: VirtualKey.Profile) throws {
    let policies = profile.isU2FOnly ? "touch" : "touch verify"
    let script = """
      keygate enroll --system
      \(Desk.programs)/keygated & trap "kill $!" EXIT
      until [ -S /run/keygate/socket ]; do sleep 0.01; done
      for policy in \(policies); do
        echo "auth required \(Desk.programs)/pam_keygate.so policy=$policy" >/etc/pam.d/test
        keygate-sim unplug; keygate-sim plug
        echo 4711 | pamtester test root authenticate
      done
      """
    let pin = profile.isU2FOnly ? nil : "4711"
    try play(script, on: profile, pin: pin, through: ["\(repository)/Tests/private-system"])
      .ends(0, "successfully authenticated")
  }
}
