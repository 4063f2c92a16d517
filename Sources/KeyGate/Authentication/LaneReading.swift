/// One lane at one instant. The race's rules are pure functions of these.
struct LaneReading<Value: Sendable> {
  let lane: Lane
  let outcome: Result<Value, KeyGateError>?
  fileprivate let state: Lane.State

  init(_ lane: Lane, outcome: Result<Value, KeyGateError>?) {
    (self.lane, self.outcome, state) = (lane, outcome, lane.state)
  }

  var failure: KeyGateError? { outcome?.failure }
  var awaitsPerson: Bool { outcome == nil && state.isBlinking }
  var mayBeStranger: Bool { state.mayBeStranger }
  var wasPulledOut: Bool { state.hasEntered && failure?.code == .unplugged }
}

extension Array {
  /// A success, or a refusal by a key that a person acted on. A broken key's instant refusal
  /// decides nothing while another key may yet answer.
  func decision<Value>() -> Result<Value, KeyGateError>? where Element == LaneReading<Value> {
    let refusal = first { $0.state.isBlinking && $0.failure?.isRefusalByKey == true }
    return (refusal ?? first { $0.outcome != nil && $0.failure == nil })?.outcome
  }

  func prompt<Value>() -> AuthenticationProgress? where Element == LaneReading<Value> {
    filter { $0.failure == nil }.compactMap(\.state.prompt).first { $0.due <= .now }?.progress
  }

  /// No key is left that is worth waiting on. Once the right key has failed, a hung one is not.
  func isStalled<Value>() -> Bool where Element == LaneReading<Value> {
    let rightKeyFailed = contains { $0.state.hasEntered && $0.failure != nil }
    return filter { $0.outcome == nil }.allSatisfy {
      rightKeyFailed && !$0.state.hasEntered && .now - $0.lane.started > Lane.grace * 2
    }
  }

  func mostTellingFailure<Value>() -> Element? where Element == LaneReading<Value> {
    func weight(_ reading: Element) -> Int {
      reading.failure!.weight + (reading.state.hasEntered ? 100 : 0)
    }
    return filter { $0.failure != nil }.max { weight($0) < weight($1) }
  }
}

extension KeyGateError {
  /// When keys fail in several ways, the heaviest error is the one worth telling.
  var weight: Int {
    let lightestFirst: [Code] = [
      .noKey, .unplugged, .keyNotEnrolled, .alreadyEnrolled, .keyUnresponsive, .keyFault,
      .permissionDenied, .keyBusy,
    ]
    return lightestFirst.firstIndex(of: code) ?? lightestFirst.count
  }
}

extension Array {
  func heaviestFailure<Value>() -> KeyGateError? where Element == Result<Value, KeyGateError> {
    compactMap(\.failure).max { $0.weight < $1.weight }
  }
}

extension Result {
  var failure: Failure? {
    guard case .failure(let error) = self else { return nil }
    return error
  }
}
