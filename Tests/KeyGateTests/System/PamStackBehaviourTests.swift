import KeyGateSimulator
import KeyGateTestSupport
import Testing

/// What `pam enable` does to stacks shaped like the distributions', as libpam then runs them.
@Suite(.timeLimited, .needsDesk, .needsPAMModule, .needs("pamtester", "nsenter", "perl"))
struct PamStackBehaviourTests {
  static let password = "auth required pam_unix.so nodelay"
  static let arch = """
    auth required pam_faillock.so preauth
    -auth [success=2 default=ignore] pam_systemd_home.so
    auth [success=1 default=bad] pam_unix.so try_first_pass nodelay
    auth [default=die] pam_faillock.so authfail nodelay
    auth optional pam_permit.so
    auth required pam_env.so
    auth required pam_faillock.so authsucc
    """
  static let bar = "pam_listfile.so item=user sense=deny file=/run/barred onerr=succeed"

  let machine: PamMachine
  init() throws { machine = try PamMachine() }

  @Test(arguments: ["auth include", "auth substack", "@include"])
  func aStackThatSSHReachesAtAnyDepthIsRefused(include: String) throws {
    try machine.write([
      "sshd": "\(include) remote", "remote": "\(include) /etc/pam.d/alias", "base": Self.password,
    ])
    try machine.run("ln -s base /etc/pam.d/alias").ends(0)
    try machine.enable("base").ends(1, "sshd takes its authentication from base")
    try machine.run("grep -r keygate /etc/pam.d").ends(1)
  }

  @Test func eachServiceThatAChangeReachesIsNamedAndAsksOnce() throws {
    try machine.write([
      "base": Self.password, "middle": "auth include base", "top": "auth substack middle",
      "account-only": "account include base",
    ])
    try machine.enable("top").ends(0)
    try machine.enable("base").ends(1, "twice", "pam disable top")
    try machine.run("keygate pam disable top").ends(0)
    try machine.enable("base").ends(0, "It also applies to middle, top.")
    try machine.enable("top").ends(1, "already calls")
    try machine.authenticate("top", typing: PamMachine.password).ends(0)
    #expect(machine.key.touchCount == 1)
    try machine.write(["sshd": "auth include top"])
    try machine.run("keygate pam status").ends(1, "sshd takes its authentication")
  }

  @Test(
    arguments: [
      "auth requisite \(bar)\nauth include arch", "auth required \(bar)\n\(password)",
      "\(password)\nauth required \(bar)", "auth substack arch\nauth required \(bar)",
      "auth [success=1 default=ignore] \(bar)\nauth requisite pam_deny.so\n\(password)",
      "-auth sufficient pam_systemd_home.so\nauth requisite \(bar)\n\(password)",
      "auth [success=ok default=1] \(bar)\nauth sufficient pam_unix.so nodelay\nauth required pam_deny.so",
      "auth required \(bar)\nauth sufficient pam_unix.so nodelay\nauth required pam_deny.so",
    ], ["include", "substack"])
  func theKeyStandsInForThePasswordOnly(shared: String, include: String) throws {
    try machine.write(["arch": Self.arch, "shared": shared, "sddm": "auth \(include) shared"])
    try machine.enable("sddm --passwordless --policy touch").ends(0)
    try machine.authenticate("sddm", typing: "").ends(0)
    try machine.run("echo root >/run/barred")
    try machine.authenticate("sddm", typing: "").ends(1)
    try machine.authenticate("sddm", typing: PamMachine.password).ends(1)
    try machine.run("rm /run/barred")
    machine.key.unplug()
    try machine.authenticate("sddm", typing: PamMachine.password).ends(0)
    try machine.authenticate("sddm", typing: "wrong").ends(1)
    #expect(
      try machine.run("keygate pam disable sddm >&2; cat /etc/pam.d/sddm").out
        == "auth \(include) shared\n")
  }

  /// In each, root's path avoids a rule that would refuse root.
  @Test(arguments: [
    """
    auth [success=2 default=ignore] pam_localuser.so
    auth requisite pam_succeed_if.so uid >= 1000 quiet
    -auth sufficient pam_sss.so
    auth sufficient pam_unix.so nodelay
    auth required pam_deny.so
    """,
    """
    auth required pam_env.so
    -auth sufficient pam_fprintd.so
    auth [default=1 ignore=ignore success=ok] pam_localuser.so
    auth sufficient pam_unix.so nodelay
    auth [default=1 ignore=ignore success=ok] pam_usertype.so isregular
    -auth sufficient pam_sss.so forward_pass
    auth required pam_deny.so
    """,
    "auth sufficient pam_succeed_if.so uid = 0\nauth requisite pam_succeed_if.so uid > 0\n\(password)",
  ])
  func aCopiedRuleShutsNobodyOutWhomThePasswordAdmits(shared: String) throws {
    try machine.write(["shared": shared, "sudo": "auth include shared"])
    #expect(
      try !machine.enable("sudo --passwordless --policy touch").ends(0).out.contains("skipped"))
    try machine.authenticate("sudo", typing: "wrong").ends(0)
    #expect(machine.key.touchCount == 1)
    machine.key.unplug()
    try machine.authenticate("sudo", typing: PamMachine.password).ends(0)
  }

  @Test func withTheKeysLineDeletedByHandTheCopiesChangeNothingAndDisableRemovesThem() throws {
    let original = "\(Self.password)\nauth required \(Self.bar)"
    try machine.write(["test": original])
    try machine.enable("test --passwordless --policy touch").ends(0)
    try machine.run(#"sed -i '/pam_keygate\.so/d' /etc/pam.d/*"#).ends(0)
    for barred in ["root", "nobody"] {
      try machine.run("echo \(barred) >/run/barred")
      try machine.authenticate("test", typing: "wrong").ends(1, "Password")
    }
    #expect(
      try machine.run("keygate pam disable --all >&2; cat /etc/pam.d/test").out == original + "\n")
  }

  /// pam_debug gives a fixed result, so each stack either admits root's password or does not.
  @Test(arguments: [1, 2, 3] as [UInt64])
  func onSeededStacksTheKeyAdmitsJustWhomThePasswordDoes(seed: UInt64) throws {
    var random = Seeded(state: seed)
    func check() -> String {
      let controls = [
        "required", "requisite", "optional", "[success=1 default=ignore]", "[success=ok default=1]",
      ]
      let modules = [
        "pam_debug.so auth=success", "pam_debug.so auth=auth_err", "pam_debug.so auth=ignore",
        "pam_deny.so",
      ]
      let module = modules.randomElement(using: &random)!
      return
        "auth \(module == "pam_deny.so" ? "requisite" : controls.randomElement(using: &random)!) \(module)"
    }
    func checks() -> [String] { (0..<Int.random(in: 0...2, using: &random)).map { _ in check() } }
    func passes(typing text: String) throws -> Bool {
      try machine.authenticate("test", typing: text).status == 0
    }

    for _ in 1...10 {
      // No jump reaches the password's rule, or the stack would need no password.
      let padding = ["auth optional pam_debug.so auth=success"]
      let password = [
        Self.password,
        "auth [success=1 default=ignore] pam_unix.so nodelay\nauth requisite pam_deny.so",
      ]
      let rules =
        checks() + padding + [password.randomElement(using: &random)!] + checks() + padding
      let include = ["include", "substack"].randomElement(using: &random)!
      try machine.write(["shared": rules.joined(separator: "\n"), "test": "auth \(include) shared"])
      let admitsPassword = try passes(typing: PamMachine.password)
      try machine.enable("test --passwordless --policy touch").ends(0)
      #expect(try passes(typing: "wrong") == admitsPassword, "\(rules)")
      machine.key.unplug()
      #expect(
        try passes(typing: PamMachine.password) == admitsPassword && !passes(typing: "wrong"),
        "\(rules)")
      machine.key.replug()
    }
  }

  @Test func sshReachesAStackThroughOtherToo() throws {
    try machine.write([
      "sshd": "account required pam_permit.so", "other": "auth include base", "base": Self.password,
    ])
    try machine.enable("base").ends(1, "sshd takes its authentication")
  }

  @Test func aKeyEnrolledLaterThatALockerCannotFinishWithIsWarnedOf() throws {
    try machine.write(["i3lock": Self.password])
    try machine.enable("i3lock").ends(0)
    try machine.run("keygate reset --system --yes; keygate enroll --system --policy verify").ends(
      0, "one typed text")
    try machine.run("keygate pam status").ends(1, "one typed text")
  }

  @Test func eachRuleThatCannotBeKeptIsNamed() throws {
    try machine.write([
      "arch": Self.arch, "login": "auth include arch\nauth required pam_oath.so window=3",
      "greeter": "auth include login\n-auth optional pam_gnome_keyring.so",
    ])
    let shown = try machine.enable("login --passwordless --dry-run").ends(0).out
    let skipped = shown.split(separator: "\n").drop { !$0.contains("are skipped") }.dropFirst()
      .dropLast()
    #expect(
      skipped == [
        "  login: auth required pam_faillock.so authsucc",
        "  login: auth required pam_oath.so window=3",
        "  greeter: -auth optional pam_gnome_keyring.so",
      ])
  }

  @Test func aCheckAddedLaterIsReportedAndEnablingAgainKeepsIt() throws {
    try machine.write(["shared": Self.password, "sddm": "auth include shared"])
    try machine.enable("sddm --passwordless --policy touch").ends(0)
    try machine.write(["shared": "auth requisite pam_deny.so\n\(Self.password)"])
    try machine.run("keygate pam status").ends(1, "not held to the checks", "pam enable sddm")
    try machine.enable("sddm --passwordless --policy touch").ends(0)
    try machine.run("keygate pam status").ends(0)
    try machine.authenticate("sddm", typing: "wrong").ends(1)
  }

  @Test(arguments: ["swaylock", "i3lock", "login"])
  func aModeThatALockerCannotFinishIsRefused(service: String) throws {
    try machine.write([
      "login": Self.password, "swaylock": "auth include login", "i3lock": Self.password,
    ])
    try machine.enable("\(service) --policy verify").ends(1, "one typed text", "--policy touch")
    machine.key.configuration.alwaysUv = true
    try machine.enable(service).ends(1, "one typed text", "--passwordless")
    try machine.run("grep -r keygate /etc/pam.d").ends(1)
    try machine.enable("\(service) --passwordless").ends(0, "type the key's PIN")
  }
}
