import KeyGate
import KeyGateOS
import KeyGateStore

private struct StatusJSON: Encodable {
  struct Lease: Encodable {
    let secrets: [String]
    let seconds: Int
    let key: String
    let policy: Policy
    let appliesHere: Bool
    let everyday: Bool
  }

  struct PIN: Encodable {
    let key: String
    let seconds: Int
  }

  struct Sync: Encodable {
    let folder: String
    let folderReadable: Bool
    let unsyncedChanges: Bool
    let unmetCopy: Bool
  }

  let availability: String
  var fingerprintSensor = FingerprintSensor.notAvailable.rawValue
  var attemptsRemaining = 0
  var lockoutSeconds = 0
  var graceSeconds = 0
  var leases: [Lease] = []
  var rememberedPins: [PIN] = []
  var watchedKey: String?
  var keys: [KeyJSON] = []
  var sync: Sync?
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
      json.fingerprintSensor = status.fingerprintSensor.rawValue
      json.attemptsRemaining = status.attempts.remaining
      json.lockoutSeconds = status.attempts.lockout.wholeSeconds
      json.graceSeconds = window?.timeLeft.wholeSeconds ?? 0
      json.leases = remembered.leases.map {
        StatusJSON.Lease(
          secrets: $0.secrets, seconds: $0.timeLeft.wholeSeconds, key: $0.keyName,
          policy: $0.strength,
          appliesHere: $0.servesThisProcess, everyday: $0.isEveryday)
      }
      json.rememberedPins = remembered.pins.map {
        StatusJSON.PIN(key: $0.keyName, seconds: $0.timeLeft.wholeSeconds)
      }
      json.watchedKey = remembered.watchedKeyName
      json.keys = status.keys.map {
        KeyJSON($0, attached: status.attachedKeyNames.contains($0.name))
      }
      json.sync = (try? await context().vault.syncStatus()).map {
        StatusJSON.Sync(
          folder: $0.folder, folderReadable: $0.isFolderReadable,
          unsyncedChanges: $0.hasUnsyncedChanges, unmetCopy: $0.hasUnmetCopy)
      }
      try Output.json(json)
    } else {
      let overview = try await Overview(status, window, remembered, asking: context(), in: self)
      try Output.result(overview.lines.joined(separator: "\n"))
    }
    return status.obstacle.map { .failed(status: $0.exitStatus) } ?? .done
  }
}
