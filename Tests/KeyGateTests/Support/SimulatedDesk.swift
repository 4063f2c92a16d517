import KeyGate
import KeyGateKeys
import KeyGateOS
import KeyGateProof
import KeyGateSimulator
import KeyGateTestSupport
import Synchronization
import Testing

/// A `Desk` in this process: a home, virtual keys and the public API. It needs no umockdev.
final class SimulatedDesk: Sendable {
  private struct State {
    var keys: [VirtualKey] = []
    var reader: VirtualReader?
    var onProgress: @Sendable (AuthenticationProgress) -> Void = { _ in }
    var answer: (@Sendable (PINRequest) -> String)?
    var pinRequests: [PINRequest] = []
    var progress: [AuthenticationProgress] = []
  }

  /// Tests that block can hold up a PIN provider's task for minutes.
  static let longTimeout = Duration.seconds(600)

  let home: Home
  private let state = Mutex(State())

  init() throws { home = try Home() }

  /// It knows the keys that have been plugged in so far.
  var context: KeyGateContext {
    let source = state.withLock { LocalAuthenticators(virtualKeys: $0.keys, reader: $0.reader) }
    var context = KeyGateContext(source: source) { [home] in try Locations(home: home.path) }
    context.timeout = Self.longTimeout
    context.onProgress = { progress in
      self.state.withLock { $0.progress.append(progress) }
      self.state.withLock { $0.onProgress }(progress)
    }
    if let answer = state.withLock({ $0.answer }) {
      context.pinProvider = { request in
        self.state.withLock { $0.pinRequests.append(request) }
        return SecretBytes(answer(request))
      }
    }
    return context
  }

  var pinRequests: [PINRequest] { state.withLock { $0.pinRequests } }

  /// What the person was told since the latest `unlock` began.
  var progress: [AuthenticationProgress] { state.withLock { $0.progress } }

  var attemptsLeft: Int { get async throws { try await context.attemptStatus().remaining } }

  var keyNames: [String] { get async throws { try await context.keys().map(\.name) } }

  @discardableResult
  func plug(_ configure: (inout VirtualKey.Configuration) -> Void = { _ in }) -> VirtualKey {
    let key = VirtualKey(configure: configure)
    state.withLock { $0.keys.append(key) }
    return key
  }

  /// Plugs in a key and enrols it, answering with its PIN if asked. Its record starts empty.
  @discardableResult
  func enroll(
    _ name: String = "main", policy: Policy = .touch,
    configure: (inout VirtualKey.Configuration) -> Void = { _ in }
  ) async throws -> VirtualKey {
    let key = plug(configure)
    if let pin = key.configuration.pin { answerPIN(pin) }
    try await context.enroll(name: name, policy: policy)
    key.clearRecord()
    return key
  }

  /// A card for the desk's one reader. It starts off the reader, and plugging it in lays it there.
  func card(_ configure: (inout VirtualKey.Configuration) -> Void = { _ in }) -> VirtualKey {
    let card = VirtualKey(configure: configure)
    card.unplug()
    state.withLock {
      $0.reader = $0.reader ?? VirtualReader()
      $0.reader?.add(card)
    }
    if let pin = card.configuration.pin { answerPIN(pin) }
    return card
  }

  /// What the person does when they are told something.
  func react(_ reaction: @escaping @Sendable (AuthenticationProgress) -> Void) {
    state.withLock { $0.onProgress = reaction }
  }

  /// The person taps `card` whenever they are asked to, and leaves it lying there.
  func tapsWhenAsked(_ card: VirtualKey) {
    react { [unowned self] in if $0 == .tap || $0 == .tapAgain { tap(card) } }
  }

  func tap(_ card: VirtualKey) { state.withLock { $0.reader }?.tap(card) }

  /// Lays a card on the reader and enrols it. It is then lifted, and its record starts empty.
  @discardableResult
  func enrollCard(
    _ name: String = "card", policy: Policy = .touch,
    configure: (inout VirtualKey.Configuration) -> Void = { _ in }
  ) async throws -> VirtualKey {
    let card = card(configure)
    card.replug()
    tapsWhenAsked(card)
    try await context.enroll(name: name, policy: policy)
    card.unplug()
    card.clearRecord()
    return card
  }

  func answerPIN(_ pin: String) { answerPIN { _ in pin } }

  /// `answer` runs while the person would be typing.
  func answerPIN(_ answer: @escaping @Sendable (PINRequest) -> String) {
    state.withLock { $0.answer = answer }
  }

  @discardableResult
  func unlock(_ policy: Policy = .touch, timeout: Duration = longTimeout) async throws -> Approval {
    state.withLock { $0.progress = [] }
    var context = context
    context.timeout = timeout
    return try await context.evaluatePolicy(policy, localizedReason: "test")
  }

  /// The whole log, verified.
  func logLines() async throws -> [LogLine] {
    try await context.log(verifying: true).reduce(into: []) { $0.append($1) }
  }

  /// Makes a vault, and returns its recovery key.
  @discardableResult
  func makeVault(_ secrets: [String: String] = [:], policy: Policy? = nil) async throws
    -> SecretBytes
  {
    let recoveryKey = Mutex<SecretBytes?>(nil)
    try await context.vault.create(policy: policy) { key in recoveryKey.withLock { $0 = key } }
    for (name, value) in secrets { try await context.vault.set(name, to: SecretBytes(value)) }
    return try #require(recoveryKey.withLock { $0 })
  }
}

/// Expects `body` to throw this code, with each of `texts` in the message or the hint.
@discardableResult
func fails<Value>(
  _ code: KeyGateError.Code, _ texts: String..., sourceLocation: SourceLocation = #_sourceLocation,
  body: () async throws -> Value
) async -> KeyGateError? {
  let error = await #expect(throws: KeyGateError.self, sourceLocation: sourceLocation) {
    _ = try await body()
  }
  guard let error else { return nil }
  #expect(error.code == code, "\(error)", sourceLocation: sourceLocation)
  for text in texts { #expect(error.description.contains(text), sourceLocation: sourceLocation) }
  return error
}

/// `eventually` for a test that has a task running, which may need this very thread.
func waitUntil(_ what: String, _ condition: () -> Bool) async throws {
  let deadline = ContinuousClock.now + SimulatedDesk.longTimeout
  while !condition() {
    guard .now < deadline else { throw RigError(description: "never happened: \(what)") }
    try await Task.sleep(for: .milliseconds(2))
  }
}
