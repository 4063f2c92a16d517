import Glibc
import KeyGate
import KeyGateInventory
import KeyGateOS
import KeyGatePAMEditor
import KeyGatePAMService
import KeyGateWire

// The steps for sudo, the login screen and the screen locker.
extension Setup {
  /// sudo, the greeter and the lockers that are on this machine, and do not use the key yet.
  private var missingServices: [String] {
    let folder = PamFolder()
    let sudo = folder.stack("sudo") == nil ? [] : ["sudo"]
    return (sudo + folder.displayManagers.map(\.rawValue) + folder.installedLockers).filter {
      !folder.usesKeyGate($0)
    }
  }

  /// Enrols the key for the system, and has root turn it on. One question covers all of that.
  func handOverToRoot() async throws {
    guard try await !context.keys().isEmpty else {
      return say("Skipped, since no key is enrolled.")
    }
    let stored = try await context.storedInventory()
    let isEnrolled = stored.system?.keys.isEmpty == false
    let needsKey =
      SystemKeys.isInUse
      && (lastEnrollment != nil || !isEnrolled || stored.gaps.contains { $0.kind == .twoNames })
    usesSystem = isEnrolled
    guard !missingServices.isEmpty || needsKey else {
      return say("Nothing is missing here. `keygate list --everywhere` shows the details.")
    }
    guard ServiceSocket.pam.isListening else {
      return say(
        "Skipped, since KeyGate's PAM service does not run. Install the package, "
          + "or run `sudo systemctl enable --now keygated.socket`.")
    }
    let services = (missingServices.isEmpty ? SystemKeys.services : missingServices).map(\.escaped)
    if missingServices.contains(where: { Locker(rawValue: $0) != nil }) {
      say(
        "The screen locker takes a touch alone, so anyone at this machine opens it while the key is in."
      )
    }
    let question = "Use the key for \(services.joined(separator: ", "))? Your password still works."
    guard try agrees(question) else { return }

    let everywhere = try EnrollEverywhere(run, name: nil, policy: nil)
    let inventory = try await everywhere.finish()
    if let key = inventory.keys.first(where: {
      $0.isAttached && !$0.own.isEmpty && $0.system.isEmpty
    }) {
      try await everywhere.enrollForSystem(as: key.name, inventory)
      try await everywhere.finish()
    } else if inventory.system?.keys.isEmpty != false {
      throw KeyGateError.noKey
    }
    usesSystem = true
    if !missingServices.isEmpty { try await system.perform(.setup, options: [Option.yes.flag]) }
  }

  /// Each service keeps the password as a way in. One trial serves for all of them.
  func services() async throws {
    let keys = try await context.keys()
    guard !keys.isEmpty else { return say("Skipped, since no key is enrolled.") }
    let attached = try await context.attachedKeys(onlyNew: false).compactMap {
      try? $0.outcome.get()
    }
    let canVerify =
      attached.contains(where: \.canVerify)
      || keys.contains { $0.abilities.contains(.pin) || $0.abilities.contains(.fingerprint) }
    var needsTrial = true
    for service in missingServices {
      if Greeter(rawValue: service) != nil, let warning = PamFolder().homeWarning(for: service) {
        say("\(warning) So it keeps your password. `keygate pam enable` can change that.")
        continue
      }
      let isLocker = Locker(rawValue: service) != nil
      let policy: Policy = !isLocker && canVerify ? .verify : .touch
      let proof = policy == .verify ? "the key's PIN or fingerprint" : "a touch"
      if policy == .touch, !run.invocation.has(.yes) {
        say("With a touch alone, anyone at this machine passes while the key is in.")
      }
      let isWanted = try agrees(
        "Let \(proof) stand for your password in \(service.escaped)? The password still works.",
        byDefault: policy == .verify || isLocker)
      guard isWanted else {
        if run.invocation.has(.yes) {
          say("\(service) keeps your password, since the key has no PIN.")
        }
        continue
      }
      let opensKeyring =
        policy == .verify && Greeter(rawValue: service) != nil
        && PamFolder().hasKeyring(in: service)
      if opensKeyring { try await offerKeyring() }
      try await run.enablePAM(
        for: service, mode: PamMode(.passwordless, policy, opensKeyring: opensKeyring),
        needsTrial: needsTrial)
      needsTrial = false
    }
    if needsTrial { say("Nothing was changed. `keygate help pam enable` shows the other ways.") }
  }

  /// It stores the login password, so `--yes` does not answer for the person.
  private func offerKeyring() async throws {
    guard try await context.keysThatMayHoldPassword().isEmpty,
      try await context.keys().contains(where: { $0.abilities.contains(.secrets) })
    else { return }
    say(
      "Your keyring opens with your login password. KeyGate can keep that, encrypted to your key.")
    var isWanted = try asks("Let the key open your keyring when you log in?")
    while isWanted {
      do { return try await run.sealPassword(of: Account(inSystemStore: run.systemUser)) } catch let
        error as KeyGateError where error.code != .cancelled
      {
        terminal.line(error.messageWithAttempts, .bad)
        isWanted = try asks("Try again?", byDefault: error.code == .invalidInput)
      }
    }
    say("`\(run.sealingCommand)` does it later.")
  }
}
