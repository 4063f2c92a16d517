import KeyGateProof

/// Decides which of the attached keys answers a request, and what the person is told meanwhile.
///
/// It is pure: events and the time go in, and effects come out. Times count from the start of the
/// race. A winner is only a key whose work succeeded, and that work is what checks the signature.
package struct Race {
  /// How long other keys get to show that they matter, so that a hung one delays little.
  package static let shortWait = Duration.milliseconds(150)

  private let timeout: Duration
  private let patience: Patience
  private var deadline: Duration
  /// The error for having no key at all.
  private var absence: KeyGateError
  private var keys: [Key] = []
  private var pluggedIn: [KeyNode] = []
  private var cards: Cards
  /// Nil until the first list of keys has come.
  private var attachedAtStart: [KeyNode]?
  private var shown: AuthenticationProgress?
  private var hasPrompted = false
  private var isOver = false

  package init(
    timeout: Duration, patience: Patience, absence: KeyGateError, takesCards: Bool = false
  ) {
    cards = Cards(stage: takesCards ? .notBegun : .notWanted)
    self.timeout = timeout
    self.patience = patience
    self.absence = absence
    deadline = timeout
  }

  package mutating func handle(_ event: Event, at now: Duration) -> [Effect] {
    guard !isOver else { return [] }
    var effects: [Effect] = []
    var result: Result<KeyNode, KeyGateError>?
    switch event {
    case .cancelled: return finish(.failure(.cancelled))
    case .attached(let nodes):
      pluggedIn = nodes
      effects = replaceKeys(with: pluggedIn + cards.nodes, at: now)
    case .cards(let nodes, let absence):
      if cards.stage != .running { attachedAtStart? += nodes }
      cards.stage = .running
      cards.nodes = nodes
      cards.absence = absence
      effects = replaceKeys(with: pluggedIn + cards.nodes, at: now)
    case .key(let node, let event): result = record(event, of: node, at: now)
    case .timePassed: result = now >= deadline ? .failure(timeoutError) : nil
    }
    // Before the result, so that even a key that is touched at once has its prompt shown.
    effects += showPrompt(at: now)
    if let result { return effects + finish(result) }

    effects += answerQuestionsAboutRivals(at: now)
    guard isStalled(at: now) else { return effects }
    if cards.stage == .notBegun, mayCardServe {
      cards.stage = .awaited
      return effects + [.lookForCards]
    }
    let patience = cards.isTapAwaited ? max(patience, .forKey) : patience
    guard patience.waitsOut(stallError, onNewKey: isFailureOnNewKey) else {
      return effects + finish(.failure(stallError))
    }
    return effects + show(waitingPrompt)
  }

  /// When `timePassed` next has something to do.
  package func nextDeadline(after now: Duration) -> Duration {
    let times = keys.flatMap { [$0.prompt?.showAt, $0.rivalsDeadline, $0.hungAt] }
    return times.compactMap { $0 }.filter { $0 > now }.reduce(deadline, min)
  }

  // MARK: Keys come, go and answer

  private mutating func replaceKeys(with attached: [KeyNode], at now: Duration) -> [Effect] {
    attachedAtStart = attachedAtStart ?? attached
    let dropped = keys.filter { shouldDrop($0, attached: attached) }.map(\.node)
    keys.removeAll { dropped.contains($0.node) }
    // A running key keeps its path: a change of permissions alters a node under an open key.
    let arrived = attached.filter { node in
      !keys.contains { $0.node == node || ($0.node.path == node.path && $0.isRunning) }
    }
    keys += arrived.map { Key($0, startedAt: now) }
    return dropped.map(Effect.stop) + arrived.map(Effect.start)
  }

  /// Only a key that has failed may go, or its answer could be lost. If it is still attached, it
  /// then starts afresh.
  private func shouldDrop(_ key: Key, attached: [KeyNode]) -> Bool {
    guard let failure = key.failure else { return false }
    let isWorthRetrying =
      failure.code == .unplugged || (failure.code == .keyBusy && patience == .forEverything)
    return isWorthRetrying || !attached.contains(key.node)
  }

  /// Returns the race's result, if this event decides it.
  private mutating func record(_ event: KeyEvent, of node: KeyNode, at now: Duration)
    -> Result<KeyNode, KeyGateError>?
  {
    guard let index = keys.firstIndex(where: { $0.node == node && $0.isRunning }) else {
      return nil
    }
    keys[index].apply(event, at: now)
    let key = keys[index]
    if event == .succeeded { return .success(node) }
    if event == .advanced { deadline = now + timeout }
    if key.isMatched, key.failure?.needsAnotherTap == true {
      cards.hasAskedForTap = true
    } else if key.isMatched, key.failure?.code == .unplugged {
      absence = .unplugged
    }
    return key.isRefusedByPerson ? key.failure.map(Result.failure) : nil
  }

  private mutating func answerQuestionsAboutRivals(at now: Duration) -> [Effect] {
    var effects: [Effect] = []
    for (index, key) in keys.enumerated() {
      guard let deadline = key.rivalsDeadline else { continue }
      let others = keys.filter { $0.node != key.node && $0.isRunning }
      let hasRivals = others.contains(where: \.isMatched)
      guard hasRivals || others.isEmpty || now >= deadline else { continue }
      keys[index].rivalsDeadline = nil
      effects.append(.tell(key.node, hasRivals: hasRivals))
    }
    return effects
  }

  private mutating func finish(_ result: Result<KeyNode, KeyGateError>) -> [Effect] {
    isOver = true
    return keys.map { .stop($0.node) } + [.finish(result)]
  }

  // MARK: What the person is told

  private mutating func showPrompt(at now: Duration) -> [Effect] {
    guard let prompt = keys.compactMap(\.prompt).first(where: { $0.showAt <= now }) else {
      return []
    }
    // A key that arrives late still gets the whole time for its touch.
    if !hasPrompted, shown != nil { deadline = now + timeout }
    hasPrompted = true
    return show(prompt.progress)
  }

  private var waitingPrompt: AuthenticationProgress {
    let error = stallError
    if error == .noCard { return .tap }
    return error.needsAnotherTap ? .tapAgain : .insertKey(error)
  }

  private mutating func show(_ progress: AuthenticationProgress) -> [Effect] {
    guard progress != shown else { return [] }
    shown = progress
    return [.show(progress)]
  }

  // MARK: No key answers

  /// No key is left that is worth waiting on. Once the right key has failed, a hung one is not.
  private func isStalled(at now: Duration) -> Bool {
    guard attachedAtStart != nil, cards.stage != .awaited else { return false }
    let hasRightKeyFailed = keys.contains { $0.isMatched && !$0.isRunning }
    return keys.filter(\.isRunning).allSatisfy { key in
      hasRightKeyFailed && !key.isMatched && now >= key.hungAt
    }
  }

  private var timeoutError: KeyGateError {
    let blinking = keys.filter { $0.isRunning && $0.hasBlinked }
    guard !blinking.isEmpty else { return stallError }
    return blinking.allSatisfy(\.mayBeStranger) ? .unknownKeyTimedOut : .timedOut
  }

  private var stallError: KeyGateError {
    guard let key = mostTellingFailure, let failure = key.failure else {
      return keys.isEmpty ? nothingAttached : .keyUnresponsive
    }
    // What has lain there all along must not keep the right card from being asked for.
    let isBystander = cards.isTapAwaited || failure.isAboutForeignCard
    return isBystander && !key.isMatched && !isFailureOnNewKey ? nothingAttached : failure
  }

  private var nothingAttached: KeyGateError {
    if cards.isTapAwaited { return .noCard }
    return absence == .noKey ? cards.absence ?? absence : absence
  }

  /// Where the key that the request is meant for has refused it, no card is looked for.
  private var mayCardServe: Bool {
    mostTellingFailure?.isMatched != true || Patience.forKey.waitsOut(stallError, onNewKey: false)
  }

  private var isFailureOnNewKey: Bool {
    guard let key = mostTellingFailure, let attachedAtStart else { return false }
    return !attachedAtStart.contains(key.node)
  }

  /// The failure of a key that the request is meant for says more than any other's.
  private var mostTellingFailure: Key? {
    let failed = keys.filter { !$0.isRunning }
    let matched = failed.filter(\.isMatched)
    let candidates = matched.isEmpty ? failed : matched
    let error = candidates.compactMap(\.failure).mostTelling
    return candidates.first { $0.failure == error }
  }
}
