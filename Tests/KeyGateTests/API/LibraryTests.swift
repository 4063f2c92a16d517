import KeyGate
import KeyGateOS
import KeyGateSimulator
import KeyGateTestSupport
import Observation
import Synchronization
import Testing

@Suite(.timeLimited) struct LibraryTests {
  let home: Home
  let key = VirtualKey { $0.pin = "1234" }
  var context: KeyGateContext

  init() async throws {
    home = try Home()
    context = KeyGateContext(virtualKeys: [key], home: home.path)
    try await context.enroll(name: "main")
    key.clearRecord()
  }

  @Test func availabilityNeedsNoTouch() async throws {
    #expect(await context.canEvaluatePolicy(.deviceOwnerAuthentication))
    #expect(await !context.canEvaluatePolicy(.deviceOwnerAuthenticationWithBiometrics))
    #expect(await context.biometryType == .pin)
    key.unplug()
    #expect(await context.biometryType == .none)
    #expect(key.touchCount == 0)
  }

  @Test mutating func progressIsReportedInOrder() async throws {
    let seen = Mutex<[AuthenticationProgress]>([])
    context.waitsForKey = true
    context.pinProvider = { $0.keyName == "main" && $0.triesLeft == 8 ? SecretBytes("1234") : nil }
    context.onProgress = { [key] progress in
      seen.withLock { $0.append(progress) }
      if case .insertKey = progress { key.replug() }
    }
    key.unplug()
    #expect(try await context.evaluatePolicy(.verify, localizedReason: "test").isVerified)
    #expect(
      seen.withLock { $0.map(\.message) } == [
        "Plug in your security key.", "Enter the key's PIN.", "Touch your security key.",
      ])
  }

  @Test mutating func cancellingTheTaskStopsTheKeyOrThePINPrompt() async throws {
    let isAsking = Atomic(false)
    key.configuration.touch = .manual
    context.pinProvider = { _ in
      isAsking.store(true, ordering: .relaxed)
      try? await Task.sleep(for: .seconds(600))
      return SecretBytes("1234")
    }
    for policy in [Policy.touch, .verify] {
      let request = Task { [context] in
        try await context.evaluatePolicy(policy, localizedReason: "test")
      }
      try await until { policy == .touch ? key.isBlinking : isAsking.load(ordering: .relaxed) }
      request.cancel()
      #expect(
        await #expect(throws: KeyGateError.self) { try await request.value }?.code == .cancelled)
      try key.awaitCancel()
    }
    #expect(key.pinCount == 0)
  }

  @Test(.needs("age")) func everySecretCommandHasItsCounterpart() async throws {
    let spare = VirtualKey()
    let context = KeyGateContext(virtualKeys: [key, spare], home: home.path)
    try await context.enroll(name: "spare")
    spare.unplug()
    let recovery = Mutex<SecretBytes?>(nil)
    try await context.vault.create(policy: .touch) { key in recovery.withLock { $0 = key } }
    try await context.vault.set("A", to: SecretBytes("one"))
    try home.write(".env", "B=two\nC=three")
    #expect(try await context.vault.importDotEnv(atPath: home[".env"]) == ["B", "C"])
    try await context.vault.remove("C")
    spare.replug()
    #expect(try await context.vault.addKey() == "spare")
    #expect(try await context.removeKey("main").rewroteVault)
    try await context.renameKey("spare", to: "only")
    recovery.withLock { $0 = nil }
    try await context.vault.renewRecoveryKey { key in recovery.withLock { $0 = key } }
    #expect(try await context.vault.recover(with: recovery.withLock { $0! }) == "only")
    #expect(try await context.vault.names() == ["A", "B"])
    #expect(try await context.vault.get("B", localizedReason: "test").unprotectedText == "two")
    #expect(try await context.keys().map(\.name) == ["only"])
  }

  @Test @MainActor func theManagerGoesThroughItsFourStates() async throws {
    try home.settings("lockout = 4s")
    let manager = AuthenticationManager(context: context)
    let didChange = Atomic(false)
    withObservationTracking {
      _ = manager.state
    } onChange: {
      didChange.store(true, ordering: .relaxed)
    }
    var calls: [String] = []
    func authenticate() async {
      await manager.authenticate(
        onSuccess: { calls.append("yes") }, onFailure: { calls.append($0.code.rawValue) })
    }
    await authenticate()
    let wasObserved = didChange.load(ordering: .relaxed)
    #expect(manager.state == .success && wasObserved)
    await manager.lock()
    #expect(manager.state == .start)

    key.configuration.touch = .decline
    await authenticate()
    #expect(manager.state == .failure && manager.remainingAttempts == 2)
    #expect(manager.errorMessage?.contains("declined") == true)
    for _ in 1...3 { await authenticate() }
    #expect(
      calls == ["yes", "declined", "declined", "declined", "locked_out"] && manager.state == .locked
    )

    let restarted = AuthenticationManager(context: context)
    try await until { restarted.state == .locked }
    var ticks = Set<Duration>()
    try await until {
      ticks.insert(manager.remainingLockTime)
      return manager.state == .start
    }
    #expect(ticks.count > 2 && manager.remainingAttempts == 3 && manager.errorMessage == nil)
  }

  @Test @MainActor func theMainActorStaysFreeAndLockStopsARequest() async throws {
    key.configuration.touch = .manual
    let manager = AuthenticationManager(context: context)
    let request = Task { await manager.authenticate() }
    try await until { manager.progress == .touch && key.isBlinking }
    #expect(manager.isAuthenticating)
    #expect(await !manager.authenticate())
    await manager.lock()
    #expect(await !request.value && manager.state == .start && !manager.isAuthenticating)
    try key.awaitCancel()
  }
}

private nonisolated(nonsending) func until(_ condition: () -> Bool) async throws {
  let deadline = ContinuousClock.now + .seconds(60)
  while !condition() {
    try #require(.now < deadline)
    try await Task.sleep(for: .milliseconds(2))
  }
}
