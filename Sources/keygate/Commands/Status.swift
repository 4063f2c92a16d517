import KeyGate
import KeyGateOS

private struct StatusJSON: Encodable {
  let availability: String
  var attemptsRemaining = 0
  var lockoutSeconds = 0
  var graceSeconds = 0
  var keys: [KeyJSON] = []
  let error: ErrorJSON?

  init(_ obstacle: KeyGateError?) {
    availability = obstacle?.code.rawValue ?? "ready"
    error = obstacle.map(ErrorJSON.init)
  }
}

extension Run {
  func status() throws -> Ending {
    let (status, window) = try answering(orElse: StatusJSON.init) {
      let gate = try gate()
      let policy = try invocation.policy() ?? gate.settings.policy
      return (try gate.availability(for: policy, cancellation: holdSignals()), gate.graceWindow())
    }
    finish()
    let isAttached = { (key: EnrolledKey) in status.attachedKeyNames.contains(key.name) }
    if invocation.has(.json) {
      var json = StatusJSON(status.obstacle)
      json.attemptsRemaining = status.attempts.remaining
      json.lockoutSeconds = status.attempts.lockout.wholeSeconds
      json.graceSeconds = window?.timeLeft.wholeSeconds ?? 0
      json.keys = status.keys.map { KeyJSON($0, attached: isAttached($0)) }
      try Output.json(json)
    } else {
      let verdict =
        status.obstacle.map { "\(Tone.bad.paint("Not ready.", for: 1)) \($0.message)\n\($0.hint)" }
        ?? Tone.good.paint("Ready.", for: 1)
      // No key is asked during a lockout or another request.
      let absent =
        [.lockedOut, .promptBusy].contains(status.obstacle?.code) ? "not checked" : "not attached"
      let lines =
        [verdict, status.attempts.summary]
        + (window.map {
          ["Grace window: \($0.timeLeft.clockText) left, up to policy \($0.strength)"]
        } ?? [])
        + status.keys.map {
          "Key \($0.name.quoted): \(isAttached($0) ? "attached" : absent)"
        }
      try Output.result(lines.joined(separator: "\n"))
    }
    return status.obstacle.map { .failed(status: $0.exitStatus) } ?? .done
  }
}
