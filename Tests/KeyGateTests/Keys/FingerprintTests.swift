import Glibc
import KeyGate
import KeyGateSimulator
import KeyGateTestSupport
import Synchronization
import Testing

@Suite(.timeLimited, .needsDesk) struct FingerprintCommandTests {
  let desk: Desk
  init() throws { desk = try Desk() }

  private func enroll(_ configure: (inout VirtualKey.Configuration) -> Void = { _ in }) throws
    -> VirtualKey
  {
    try desk.enroll {
      $0.pin = "1234"
      $0.fingerprint = .notEnrolled
      configure(&$0)
    }
  }

  @Test(arguments: [
    (VirtualKey.Kind.ctap20, VirtualKey.BioCommand.preview), (.ctap21, .preview),
    (.ctap21, .standard),
  ])
  func aFingerIsAddedUsedListedAndRemoved(kind: VirtualKey.Kind, command: VirtualKey.BioCommand)
    throws
  {
    let key = try enroll {
      $0.kind = kind
      $0.sensor.commands = [command]
    }
    try desk.run("fingerprint", "list").ends(0, "no finger yet")
    try desk.run("fingerprint", "add", "Right index").ends(0, "1 of 4", "4 of 4. Done.")
    try desk.run("fingerprint", "add").ends(0, "\"finger 1\"")
    #expect(try desk.home.read("asked").split(separator: "\n").count >= 2)
    #expect(try desk.run("fingerprint", "list").ends(0).out == "Right index\nfinger 1\n")
    try desk.run("fingerprint", "list", "--json").ends(0, #"{"fingerprints":[{"id":""#)
    #expect(
      try desk.run("list", "--json").json.keys?[0].abilities == ["pin", "fingerprint", "secrets"])

    key.clearRecord()
    try desk.run("unlock", "--policy", "fingerprint").ends(0)
    #expect(key.pinCount == 0)
    try desk.run("fingerprint", "remove", "rigth index").ends(1, "Did you mean \"Right index\"")
    try desk.run("fingerprint", "remove", "RIGHT INDEX").ends(0)
    try desk.run("fingerprint", "remove", "finger 1").ends(0)
    #expect(key.fingerNames.isEmpty)
    #expect(try desk.run("list", "--json").json.keys?[0].abilities == ["pin", "secrets"])
  }

  @Test func theSensorsAdviceIsPutInPlainWords() throws {
    let statuses = Array(1...10) + [13, 14, 99]
    try _ = enroll { $0.sensor.nextSamples = statuses }
    let lines = try desk.run("fingerprint", "add").ends(0, "Move your finger down").err
      .split(separator: "\n").filter { $0.contains("0 of 4") }
    #expect(Set(lines).count == statuses.count)
  }

  @Test(arguments: [0, 1, 3]) func ctrlCLeavesNoHalfMadeFinger(samples: Int) throws {
    let key = try enroll()
    key.configuration.touch = .manual
    let add = try desk.onTerminal("fingerprint", "add").answer(["PIN for": "1234"])
    for count in 0..<samples {
      try key.awaitBlink()
      key.touch()
      try add.awaits("\(count + 1) of 4")
    }
    try key.awaitBlink()
    #expect(try add.type("\u{3}").wait().status == -SIGINT)
    #expect(key.record.requests.contains(.bioEnrollment(.cancel)) && !key.isBlinking)
    #expect(key.fingerNames.isEmpty && key.pinTriesLeft == 8)
    #expect(try desk.attemptsLeft == 3)
  }

  @Test func aLastSampleThatWinsAgainstCtrlCIsTakenBack() throws {
    let key = try enroll { $0.sensor.samplesPerFinger = 2 }
    key.configuration.touch = .manual
    let add = try desk.onTerminal("fingerprint", "add").answer(["PIN for": "1234"])
    try key.awaitBlink()
    key.touch()
    try add.awaits("1 of 2")
    try key.awaitBlink()
    key.configuration.habits.ignoredCancels = .max
    key.configuration.onRequest = { [weak key] in if $0 == .cancel { key?.touch() } }
    #expect(try add.type("\u{3}").wait().status == -SIGINT)
    #expect(key.touchCount == 2 && key.fingerNames.isEmpty)
  }

  @Test func ctrlCWorksAfterAPINsFirstSpellingWasRefused() throws {
    let key = try enroll()
    key.configuration.pin = "ole\u{301}-42"
    key.configuration.touch = .manual
    let add = try desk.onTerminal("fingerprint", "add").answer(["PIN for": "ole\u{301}-42"])
    try key.awaitBlink()
    #expect(try add.type("\u{3}").wait().status == -SIGINT)
    #expect(key.record.requests.last == .bioEnrollment(.cancel))
  }

  @Test func aSensorThatGivesUpIsATimeoutAndThePINIsNotSentAgain() throws {
    let key = try enroll { $0.touchTimeout = .milliseconds(1200) }
    key.configuration.onRequest = { [weak key] in
      if $0 == .bioEnrollment(.nextSample) { key?.configuration.touch = .manual }
    }
    try desk.run("fingerprint", "add").ends(1, "not touched in time")
    #expect(key.record.requests.count { $0 == .bioEnrollment(.begin) } == 1)
  }

  @Test func eachSampleGetsTheWholeTimeout() throws {
    let key = try enroll { $0.sensor.samplesPerFinger = 8 }
    key.configuration.touch = .after(.milliseconds(500))
    try desk.run("fingerprint", "add", "--timeout", "3s").ends(0)
  }

  @Test func aKeyWithNoPINGetsOneFirst() throws {
    let key = try desk.plug { $0.fingerprint = .notEnrolled }
    try desk.run("fingerprint", "add").ends(4, "keygate pin set")
    try desk.onTerminal("fingerprint", "add").awaits("needs a PIN first")
      .answer(["New PIN (": "4711", "again": "4711", "PIN for": "4711"]).wait().ends(0)
    #expect(key.fingerNames == ["finger 1"])
  }

  @Test func whatCannotBeDoneSaysWhy() throws {
    let key = try enroll { $0.sensor.capacity = 2 }
    key.configuration.sensor.longestName = 15
    try desk.run("fingerprint", "add", "a\u{1b}[2J").ends(2, "cannot be a finger's name")
    try desk.run("fingerprint", "add", "a name that is too long").ends(0, "did not take the name")
    key.configuration.sensor.nextSamples = [0, 11]
    try desk.run("fingerprint", "add", "thumb").ends(1, "knows that finger already")
    try desk.run("fingerprint", "add", "thumb").ends(0)
    try desk.run("fingerprint", "add", "Thumb").ends(1, "has a finger named")
    try desk.run("fingerprint", "add", "third").ends(1, "no room")
    #expect(key.fingerNames == ["", "thumb"])
    try desk.answerPIN("0000")
    try desk.run("fingerprint", "list").ends(1, "Wrong PIN", "2 attempts left")
    key.configuration.fingerprint = .noSensor
    try desk.run("fingerprint", "add").ends(4, "no fingerprint sensor")
  }

  @Test(.needs("age")) func aLastFingerThatIsNeededIsKept() throws {
    let key = try enroll()
    try desk.run("fingerprint", "add", "thumb").ends(0)
    try desk.makeVault(["A": "s3cret"], "--policy", "fingerprint")
    try desk.run("fingerprint", "remove", "thumb").ends(1, "needs one for your vault", "--yes")
    try desk.run("fingerprint", "remove", "thumb", "--yes").ends(0)
    #expect(key.fingerNames.isEmpty)
    try desk.run("secret", "get", "A").ends(4, "keygate fingerprint add")
    try desk.shell("keygate fingerprint add && keygate secret get A").ends(0, "s3cret")
  }

  @Test func aRememberedPINAddsNoFinger() throws {
    let key = try enroll()
    try desk.home.settings("remember-pin = 1h")
    try desk.run("unlock", "--policy", "verify").ends(0)
    desk.environment["KEYGATE_ASKPASS"] = nil
    try desk.run("unlock", "--policy", "verify").ends(0)
    #expect(try desk.run("fingerprint", "add").status != 0 && key.fingerNames.isEmpty)
  }

  @Test func statusTellsASensorWithNoFingerFromNoSensor() throws {
    let key = try enroll()
    try desk.run("status", "--policy", "fingerprint", "--json")
      .ends(4, #""fingerprint_sensor":"no_finger""#, "keygate fingerprint add")
    key.configuration.fingerprint = .noSensor
    try desk.run("status", "--policy", "fingerprint", "--json")
      .ends(4, #""fingerprint_sensor":"not_available""#, "no fingerprint sensor")
  }

  @Test(.needs("age")) func afterSetupADayNeedsNoPIN() throws {
    let key = try desk.plug { $0.fingerprint = .notEnrolled }
    let setup = try desk.launch(["sh", "-c", "exec keygate setup >/dev/tty 2>&1"], columns: 200)
    let prompts = try setup.takeUsualAnswers(pin: "4711", until: "A last check")
    try setup.wait()
    #expect(prompts.contains { $0.contains("Teach it a finger") })
    key.replug()
    key.clearRecord()
    let day = """
      set -e; printf x | keygate secret set prod/A; keygate secret get prod/A
      keygate exec --policy verify true; echo hello | age -r "$(keygate age recipient)" | age -d -j keygate
      """
    try desk.shell(day).ends(0, "hello")
    #expect(key.pinCount == 0)
  }

  @Test func noHintNamesAnotherToolExceptToEraseAKey() throws {
    let lines = try desk.shell("grep -rhE 'fido2-token|ykman' \(repository)/Sources").out
    #expect(lines.split(separator: "\n").allSatisfy { $0.contains("fido2-token -R") }, "\(lines)")
  }
}

@Suite(.timeLimited) struct FingerprintLibraryTests {
  @Test func anAppTeachesAKeyAFinger() async throws {
    let desk = try SimulatedDesk()
    try await desk.enroll {
      $0.pin = "1234"
      $0.fingerprint = .notEnrolled
      $0.sensor.samplesPerFinger = 2
      $0.sensor.nextSamples = [0, 7]
    }
    #expect(try await desk.context.availability().fingerprintSensor == .noFinger)
    let samples = Mutex<[FingerprintSample]>([])
    let finger = try await desk.context.addFingerprint(named: "thumb") { sample in
      samples.withLock { $0.append(sample) }
    }
    #expect(
      samples.withLock { $0.map { [$0.taken, $0.remaining] } } == [[1, 1], [1, 1], [2, 0]])
    #expect(samples.withLock { $0.map { $0.advice != nil } } == [false, true, false])
    #expect(try await desk.context.fingerprints() == [finger])
    #expect(try await desk.context.availability().fingerprintSensor == .ready)
    try await desk.context.removeFingerprint(named: "thumb")
    #expect(await !desk.context.canEvaluatePolicy(.fingerprint))
  }
}
