import KeyGate
import KeyGateOS
import KeyGatePrompts
import KeyGateStore

private struct StatusJSON: Encodable {
  struct Lease: Encodable {
    let secrets: [String]
    let seconds: Int
    let key: String
    let policy: Policy
    let appliesHere: Bool
  }

  struct PIN: Encodable {
    let key: String
    let seconds: Int
  }
  let availability: String
  var attemptsRemaining = 0
  var lockoutSeconds = 0
  var graceSeconds = 0
  var leases: [Lease] = []
  var rememberedPins: [PIN] = []
  var watchedKey: String?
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
    var remembered = Remembered()
    let status = try await answering(orElse: StatusJSON.init) {
      let context = try context()
      let settings = try await context.settings()
      try holdSignals()
      window = try await context.graceWindow()
      remembered = try await context.remembered()
      return try await context.availability(for: context.policy ?? settings.policy)
    }
    finish()

    if invocation.has(.json) {
      var json = StatusJSON(status.obstacle)
      json.attemptsRemaining = status.attempts.remaining
      json.lockoutSeconds = status.attempts.lockout.wholeSeconds
      json.graceSeconds = window?.timeLeft.wholeSeconds ?? 0
      json.leases = remembered.leases.map {
        StatusJSON.Lease(
          secrets: $0.secrets, seconds: $0.timeLeft.wholeSeconds, key: $0.keyName,
          policy: $0.strength,
          appliesHere: $0.servesThisProcess)
      }
      json.rememberedPins = remembered.pins.map {
        StatusJSON.PIN(key: $0.keyName, seconds: $0.timeLeft.wholeSeconds)
      }
      json.watchedKey = remembered.watchedKeyName
      json.keys = status.keys.map {
        KeyJSON($0, attached: status.attachedKeyNames.contains($0.name))
      }
      try Output.json(json)
    } else {
      try Output.result((Self.lines(status, window) + remembered.lines).joined(separator: "\n"))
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

extension Remembered {
  fileprivate var lines: [String] {
    var lines = leases.map { lease in
      let place = lease.servesThisProcess ? "here" : "elsewhere"
      let names = lease.secrets.joined(separator: ", ").shortened(to: 1000)
      return "Lease \(place), \(lease.timeLeft.clockText) left: \(names)"
    }
    lines += pins.map { "PIN of \($0.keyName.quoted): remembered, \($0.timeLeft.clockText) left" }
    if let watchedKeyName { lines.append("Pulling out \(watchedKeyName.quoted) locks the screen.") }
    return lines.map(\.escaped)
  }
}
