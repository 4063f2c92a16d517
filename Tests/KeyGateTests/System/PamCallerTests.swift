import Glibc
import KeyGateSimulator
import KeyGateTestSupport
import Testing

/// The module and the service under callers that are less tidy than a person at sudo.
@Suite(.timeLimited, .needsDesk, .needsPAMModule, .needs("pamtester", "nsenter", "perl"))
struct PamCallerTests {
  let machine: PamMachine
  var key: VirtualKey { machine.key }

  init() throws { machine = try PamMachine() }

  private func enable(_ service: String, _ flags: String = "") throws {
    try machine.write([service: "auth required pam_unix.so nodelay"])
    try machine.enable("\(service) \(flags)").ends(0)
  }

  /// Answers each of these prompts only after a person's pause.
  private func type(_ answers: [(prompt: String, text: String)]) throws -> Outcome {
    try machine.run("rm -f keyboard; mkfifo keyboard")
    let caller = try machine.start("pamtester sudo root authenticate <>keyboard >&2")
    for (prompt, text) in answers {
      try caller.awaits(prompt)
      try machine.run("sleep 0.3; echo \(text) >keyboard")
    }
    return try caller.wait()
  }

  @Test(arguments: ["sudo", "unheard-of"], ["4711", "my pin"])
  func aCallerThatAnswersEveryPromptWithThePasswordSpendsNoTry(service: String, pin: String) throws
  {
    key.configuration.pin = pin
    try machine.desk.answerPIN(pin)
    try enable(service, "--passwordless")
    for _ in 1...4 { try machine.authenticate(service, typing: PamMachine.password).ends(0) }
    #expect(key.pinCount == 0)
    try machine.authenticate(service, typing: pin).ends(0)
    #expect(key.touchCount == 1)
  }

  @Test func aPasswordTypedAtThePINPromptSpendsOneTryAndNoMore() throws {
    try enable("sudo", "--passwordless")
    let password = PamMachine.password
    let warning = "PIN, not your password"
    try type([("PIN of", password), ("Password", password)]).ends(0, warning, "Wrong PIN")
    try type([("PIN of", password), ("Send it", password), ("Password", password)]).ends(
      0, "not sent")
    #expect(key.pinTriesLeft == 7)
    key.configuration.pin = "changed-since"
    try type([("PIN of", "changed-since"), ("Send it", "yes")]).ends(0)
    #expect(key.pinTriesLeft == 8)
  }

  @Test func kdeIsNeverToldThatItsStackIsUnavailable() throws {
    try enable("kde")
    key.unplug()
    try machine.authenticate("kde", typing: PamMachine.password).ends(
      1, "No security key", "Authentication failure")
    key.replug()
    try machine.authenticate("kde", typing: PamMachine.password).ends(0)
  }

  @Test(.needs("python3")) func cancellingAPolkitDialogEndsTheRequest() throws {
    try machine.write(["polkit-1": "auth required pam_keygate.so timeout=1h"])
    key.configuration.touch = .manual
    try machine.desk.home.write(
      "dialog.py",
      """
      import os, socket, subprocess, time
      ours, theirs = socket.socketpair()
      helper = subprocess.Popen('trap "" PIPE; pamtester polkit-1 root authenticate', shell=True, stdin=theirs, stdout=theirs)
      while not os.path.exists('cancel'): time.sleep(0.01)
      ours.close()
      helper.wait()
      """)
    let dialog = try machine.start("/usr/bin/python3 dialog.py")
    try key.awaitBlink()
    try machine.desk.home.write("cancel", "")
    try dialog.wait().ends(0)
    try key.awaitCancel()
  }

  @Test func accountsThatOnlyTheCallerCanLookUpCanLogIn() throws {
    let machine = try PamMachine(serviceSeesAccounts: false)
    let key = machine.key
    try machine.write(["test": "auth required pam_keygate.so nouserok\nauth required pam_permit.so"]
    )
    try machine.run(
      "echo nis:x:1234:1234::/:/bin/sh >>/etc/passwd; pamtester test nis authenticate"
    ).ends(0)
    #expect(key.touchCount == 0)
    try machine.run("pamtester test nobody-knows authenticate").ends(1)
    try machine.run("pamtester test root authenticate").ends(0)
    #expect(key.touchCount == 1)
  }

  @Test func anApprovalNeverSignsTheServicesFolder() throws {
    try machine.write(["test": "auth required pam_keygate.so"])
    let log = try machine.run(
      "cd /usr; pamtester test root authenticate >&2; keygate log --system --json")
    #expect(["/usr", ""].contains(try log.json.entries?.last?.folder))
  }
}
