import KeyGate
import KeyGateInventory
import KeyGateOS
import KeyGatePrompts
import KeyGateSSH
import KeyGateStore

/// What `keygate status` says: what is set up, what is remembered, and the next step.
@CommandActor
struct Overview {
  private let status: Availability
  private let window: GraceWindow?
  private let remembered: Remembered
  private let background: AttemptStatus
  private let settings: Settings
  private let hasChosenHowOften: Bool
  private let isForSystem: Bool
  private let inventory: KeyInventory?
  private let wrappers: [Wrapper]
  private let sync: SyncStatus?

  init(
    _ status: Availability, _ window: GraceWindow?, _ remembered: Remembered,
    asking context: KeyGateContext, in run: Run
  ) async throws {
    self.status = status
    self.window = window
    self.remembered = remembered
    background = try await context.backgroundAttemptStatus()
    settings = try await context.settings()
    hasChosenHowOften = try run.settingsFile().names.contains(.lease)
    isForSystem = run.invocation.has(.system)
    inventory = try? await context.storedInventory()
    wrappers = (try? await context.wrappers.list()) ?? []
    sync = try? await context.vault.syncStatus()
  }

  var lines: [String] {
    var lines = ["\(Tone.good.paint("Ready.", for: 1)) \(status.attempts.summary)"]
    if let obstacle = status.obstacle {
      let attempts = status.attempts.isLockedOut ? "" : " " + status.attempts.summary
      lines = ["\(Tone.bad.paint("Not ready.", for: 1)) \(obstacle.message)\(attempts)"]
    }
    if background.isLockedOut, !status.attempts.isLockedOut {
      lines.append(
        "Programs with no terminal are paused for \(background.lockout.clockText), or until your next touch."
      )
    }
    lines += keyLines
    if !status.keys.isEmpty {
      lines += ["Set up for: " + uses.joined(separator: ", ")] + memoryLines
      if let sync { lines.append("Sync with \(sync.folder): \(sync.summary).".escaped) }
    } else if !remembered.pins.isEmpty {
      // The SSH agent needs no enrolled key.
      lines += memoryLines
    }
    return lines + (nextStep.map { ["Next: " + Output.forStore($0)] } ?? [])
  }

  private var keyLines: [String] {
    // No key is asked during a lockout or another request.
    let wasChecked = ![.lockedOut, .promptBusy].contains(status.obstacle?.code)
    let absent = wasChecked ? "not attached" : "not checked"
    return status.keys.map { key in
      let away = key.isCard ? "a card, to tap when asked" : absent
      return
        "Key \(key.name.quoted): \(status.attachedKeyNames.contains(key.name) ? "attached" : away)"
    }
  }

  private var uses: [String] {
    var uses = isForSystem ? ["rules"] : ["commands"]
    if status.keys.contains(where: \.opensVault) { uses.append("secrets") }
    if status.keys.contains(where: { $0.agePolicy != nil }) { uses.append("age files") }
    if inventory?.system?.keys.isEmpty != true { uses += SystemKeys.services }
    if !isForSystem, (try? SSHAgent())?.process != nil { uses.append("SSH") }
    if !isForSystem, !wrappers.isEmpty { uses.append(counted(wrappers.count, "wrapper")) }
    return uses.map(\.escaped)
  }

  private var memoryLines: [String] {
    var lines = remembered.leases.map { lease in
      let time = "\(lease.timeLeft.clockText) left"
      guard !lease.isEveryday else {
        let secrets = counted(lease.secrets.count, "everyday secret")
        return
          "Lease for all your programs, \(time): \(secrets) (\(EverydaySecrets(settings).text))"
      }
      let names = lease.secrets.joined(separator: ", ").shortened(to: 1000)
      return "Lease \(lease.servesThisProcess ? "here" : "elsewhere"), \(time): \(names)"
    }
    if let window {
      lines.append(
        "Grace window: \(window.timeLeft.clockText) left, up to policy \(window.strength)")
    }
    lines += remembered.pins.map {
      "PIN of \($0.keyName.quoted): remembered, \($0.timeLeft.clockText) left"
    }
    if lines.isEmpty { lines = ["Nothing is remembered."] }
    if let name = remembered.watchedKeyName {
      lines.append("Pulling out \(name.quoted) locks the screen.")
    }
    return lines.map(\.escaped)
  }

  private var nextStep: String? {
    if status.keys.isEmpty {
      return "Plug in a key and run `keygate setup`, or just `keygate enroll`."
    }
    if let obstacle = status.obstacle { return obstacle.hint }
    guard !isForSystem, let inventory else { return nil }
    if let sync, sync.hasUnsyncedChanges || sync.hasUnmetCopy {
      return "\(sync.isFolderReadable ? "Run" : "Once the folder is back, run") `keygate sync`."
    }
    if let gap = inventory.gaps.first(where: { $0.kind != .noSpare }) {
      return gap.messageWithFix
    }
    if !inventory.hasVault, inventory.keys.contains(where: \.canJoinVault) {
      return "Make a vault for secrets with `keygate setup`."
    }
    if let gap = inventory.gaps.first { return gap.messageWithFix }
    if status.fingerprintSensor == .noFinger {
      return "Your key has a sensor. Teach it a finger with `keygate fingerprint add`."
    }
    if !hasChosenHowOften { return "Choose how often KeyGate asks, with `keygate setup`." }
    return remembered.leases.isEmpty && remembered.pins.isEmpty && window == nil
      ? "Nothing to do." : "When you leave, lock the screen or run `keygate lock`."
  }
}

extension SyncStatus {
  fileprivate var summary: String {
    var findings: [String] = []
    if hasUnsyncedChanges { findings.append("this machine has changes that are not synced") }
    if hasUnmetCopy { findings.append("the folder has a copy that this machine has not met") }
    if !isFolderReadable { findings.append("the folder cannot be read") }
    return findings.isEmpty ? "up to date" : findings.joined(separator: ", and ")
  }
}
