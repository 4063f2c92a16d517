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
  func status() async throws -> Ending {
    var window: GraceWindow?
    let status = try await answering(orElse: StatusJSON.init) {
      let context = try context()
      let settings = try await context.settings()
      try holdSignals()
      window = try await context.graceWindow()
      return try await context.availability(for: context.policy ?? settings.policy)
    }
    finish()

    if invocation.has(.json) {
      var json = StatusJSON(status.obstacle)
      json.attemptsRemaining = status.attempts.remaining
      json.lockoutSeconds = status.attempts.lockout.wholeSeconds
      json.graceSeconds = window?.timeLeft.wholeSeconds ?? 0
      json.keys = status.keys.map {
        KeyJSON($0, attached: status.attachedKeyNames.contains($0.name))
      }
      try Output.json(json)
    } else {
      try Output.result(Self.lines(status, window).joined(separator: "\n"))
    }
    return status.obstacle.map { .failed(status: $0.exitStatus) } ?? .done
  }

  private static func lines(_ status: Availability, _ window: GraceWindow?) -> [String] {
    var lines = [Tone.good.paint("Ready.", for: 1)]
    if let obstacle = status.obstacle {
      lines = ["\(Tone.bad.paint("Not ready.", for: 1)) \(obstacle.message)", obstacle.hint]
    }
    lines.append(status.attempts.summary)
    if let window {
      lines.append(
        "Grace window: \(window.timeLeft.clockText) left, up to policy \(window.strength)")
    }
    // No key is asked during a lockout or another request.
    let wasChecked = ![.lockedOut, .promptBusy].contains(status.obstacle?.code)
    let absent = wasChecked ? "not attached" : "not checked"
    for key in status.keys {
      let isAttached = status.attachedKeyNames.contains(key.name)
      lines.append("Key \(key.name.quoted): \(isAttached ? "attached" : absent)")
    }
    return lines
  }
}
