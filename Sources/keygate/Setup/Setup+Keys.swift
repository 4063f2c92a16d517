import Glibc
import KeyGate
import KeyGateEnrollment
import KeyGateKeys
import KeyGateOS

// The steps that enrol keys.
extension Setup {
  func firstKey() async throws {
    if let key = try await context.keys().first {
      say("\(key.name.quoted) is enrolled already.")
      return try await offerPIN(
        to: context.attachedKeys(onlyNew: false).compactMap { try? $0.outcome.get() })
    }
    guard try agrees("Enrol a security key? It takes two touches."), let keys = try await findKeys()
    else { return }
    try await offerPIN(to: keys)
    let canHaveVault = !isForSystem && keys.contains(where: \.hasHMACSecret)
    let recovery = try await canHaveVault ? offerVault() : nil
    var extras = EnrollmentExtras()
    extras.keepRecoveryKey = recovery?.keep
    try await enroll(with: extras)
    if let recovery { try await confirmSaved(recovery) }
  }

  func spareKey() async throws {
    let keys = try await context.keys()
    guard keys.count == 1 else {
      guard !keys.isEmpty else { return say("Skipped, since no key is enrolled.") }
      say("\(counted(keys.count, "key")) are enrolled already.")
      return try await offerVaultAccess(to: keys)
    }
    say("With a spare, losing one key locks you out of nothing.")
    guard try agrees("Enrol a spare? If you have one, plug it in first.", byDefault: false),
      let attached = try await findKeys()
    else { return }
    try await offerPIN(to: attached)
    var extras = EnrollmentExtras()
    extras.predecessor = lastEnrollment
    try await enroll(with: extras)
  }

  private func enroll(with extras: EnrollmentExtras) async throws {
    let finished = try await run.prompting(context) { try await $0.enroll(with: extras) }
    lastEnrollment = finished
    let key = finished.enrollment.key
    terminal.line(
      "Enrolled \(key.name.quoted).\(key.opensVault ? " It opens the vault." : "")", .good)
    if let warning = key.vaultWarning { terminal.line(warning, .waiting) }
    if let obstacle = finished.enrollment.vaultObstacle {
      terminal.line("It does not open the vault. \(obstacle)", .waiting)
    }
  }

  private func offerPIN(to keys: [KeyInfo]) async throws {
    guard !isForSystem, keys.contains(where: { $0.supportsPIN && !$0.hasPIN }) else { return }
    say("The key has no PIN. A PIN stops whoever finds the key, wherever the policy is `verify`.")
    if try await context.keys().contains(where: { $0.vaultPolicy == .touch }) {
      say("Your vault has the policy `touch`. It will still open on a touch alone.")
    }
    if try agrees("Set a PIN now?") { try await run.pinSet() }
  }

  /// The keys that can be enrolled, once there is one. Nil if the person gives up.
  private func findKeys() async throws -> [KeyInfo]? {
    while true {
      let results = try await context.attachedKeys(onlyNew: true)
      let usable = results.compactMap { try? $0.outcome.get() }
      if !usable.isEmpty { return usable }
      let obstacle = results.compactMap(\.outcome.failure).mostTelling ?? .noKey
      terminal.line(obstacle.message, .bad)
      if obstacle.code == .permissionDenied {
        try await explainPermissions()
      } else {
        say(obstacle.hint)
      }
      guard try agrees("Look again?") else { return nil }
    }
  }

  private func explainPermissions() async throws {
    let faults = try await context.diagnose().filter {
      ["udev", "group"].contains($0.check) && $0.level == .fault
    }
    for line in faults.flatMap(\.lines) { say(line) }
    guard faults.contains(where: { $0.check == "group" }), getgrnam("keygate") != nil,
      let user = Account(id: geteuid())?.name
    else { return say("Replug the key, so that its permissions are set anew.") }
    guard try agrees("Add \(user.quoted) to the group `keygate` now, with sudo?"),
      try runAsRoot(["usermod", "-aG", "keygate", user].map { Array($0.utf8) })
    else { return }
    say(
      "Done. It takes effect at your next login, so log in again and run `keygate setup` once more."
    )
  }
}
