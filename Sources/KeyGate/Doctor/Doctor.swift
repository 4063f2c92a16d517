import Glibc

/// Checks the whole chain with no touch. It reports no credential, key name or secret's name.
package struct Doctor {
  let gate: Gate
  let cancellation: Cancellation

  package init(_ locations: Locations, cancellation: Cancellation) throws {
    // Broken settings are one finding, and must not hide the others.
    let settings = (try? Settings(at: locations)) ?? Settings()
    gate = try Gate(locations, settings: settings).limitingWaits(by: cancellation)
    self.cancellation = cancellation
  }

  package func examine() throws -> [Finding] {
    let stored = storedData()
    let devices = try devices()
    return devices.findings + access(isDenied: devices.isDenied) + stored + PamDoctor().examine()
  }

  /// During a lockout a key is not asked to sign, even silently.
  var keysToProbe: [KeyRecord] {
    guard (try? gate.attemptStatus())?.isLockedOut == false else { return [] }
    return (try? gate.loadKeyring().keys) ?? []
  }

  private func storedData() -> [Finding] {
    var findings = [
      Finding("settings") {
        let settings = try Settings(at: gate.locations)
        return "Policy \(settings.policy), timeout \(settings.timeout.shortText), "
          + "\(counted(settings.attempts, "attempt")), lockout \(settings.lockout.shortText), "
          + "grace \(settings.grace.shortText)."
      },
      Finding("store") { "\(counted(try gate.enrolledKeys().count, "key")) enrolled." },
      Finding("lockout") {
        let attempts = try gate.attemptStatus()
        guard !attempts.isLockedOut else { throw KeyGateError.lockedOut(attempts) }
        return attempts.summary
      },
    ]
    if (try? gate.enrolledKeys()) != nil {
      findings.append(
        Finding("state") {
          try gate.checkOutcomeCanBeRecorded()
          return "Attempts can be counted."
        })
    }
    if (try? gate.hasVault()) != false || (try? gate.loadKeyring().hasReaders) == true {
      findings += vault()
    }
    if gate.settings.grace > .zero {
      findings.append(
        Finding("grace") {
          try gate.checkGraceIsPossible()
          return "A window can be opened."
        })
    }
    return findings + wrappers()
  }

  private func wrappers() -> [Finding] {
    let folder = WrapperFolder(gate.locations)
    var findings: [Finding] = []
    if let list = try? folder.list(),
      !list.allSatisfy({ folder.isFirstOnPath(for: $0.wrapper.name) })
    {
      findings.append(
        Finding(
          "wrappers", .fault, "A wrapped program is found before its wrapper.",
          fix: folder.pathAdvice))
    }
    if let outdated = try? folder.outdated(), !outdated.isEmpty {
      let flaw =
        outdated.contains(where: \.isShellScript)
        ? " A shell in between can change a call's environment." : ""
      findings.append(
        Finding(
          "wrappers", .note,
          "Another version of KeyGate wrote \(counted(outdated.count, "wrapper")).\(flaw)",
          fix: "Run `keygate wrap --renew`. The rules stay as they are."))
    }
    return findings
  }

  private func vault() -> [Finding] {
    let readers = (try? gate.loadKeyring().keys.compactMap(\.vault)) ?? []
    let access = Finding("vault") {
      try gate.checkVaultIsUsable()
      _ = try gate.loadKeyring()
      guard !readers.isEmpty else { throw KeyGateError.vaultNeedsRecovery }
      // One recipient is the recovery key.
      if let count = try gate.vaultRecipientCount(), count - 1 < readers.count {
        throw KeyGateError(
          .vaultOutOfReach,
          "\(counted(readers.count, "enrolled key")) joined the vault, but it opens for at most \(max(count - 1, 0)).",
          hint:
            "Add the others again with `keygate secret add-key` or `keygate secret recover --keep FILE`."
        )
      }
      return "\(counted(readers.count, "enrolled key")) can open it."
    }
    guard readers.contains(where: { $0.ignoresVerification == true }) else { return [access] }
    let weakness = Finding(
      "vault", .note, "A key opens the vault with no PIN, though the vault's policy asks for one.",
      fix: "`keygate list` names it. Replace it with a key that has CTAP 2.1 firmware.")
    return [access, weakness]
  }

  private func devices() throws -> (findings: [Finding], isDenied: Bool) {
    if (try? PromptLock.obstacle(at: gate.locations.promptLock)) != nil {
      // The holder's command line is nothing for a bug report.
      let message = "Another KeyGate request is waiting for the key, so no key was checked."
      return (
        [
          Finding(
            "devices", .fault, message, fix: "Answer or cancel it. `keygate status` names it.")
        ], false
      )
    }
    let keys = keysToProbe
    let outcomes = try Race(on: gate.bus) { device, _ in
      (
        info: device.info, tries: device.info.hasPIN ? try device.pinTries() : nil,
        holding: try device.holding(among: keys)
      )
    }.survey(cancellation)

    var findings = outcomes.isEmpty ? [Finding("devices", .fault, KeyGateError.noKey)] : []
    for (node, outcome) in outcomes {
      let label = "\(node.path) \(node.product.quoted)"
      switch outcome {
      case .failure(let error):
        findings.append(Finding("devices", .fault, "\(label): \(error.message)", fix: error.hint))
      case .success(let (info, tries, holding)):
        let traits =
          [info.isFido2 ? "FIDO2" : "U2F only"] + info.abilities.map(\.rawValue)
          + (info.alwaysVerifies ? ["alwaysUv"] : []) + (tries.map { ["PIN tries: \($0)"] } ?? [])
          + (keys.isEmpty
            ? []
            : [
              holding.map { $0.namedKey != nil ? "enrolled" : "may be enrolled" } ?? "not enrolled"
            ])
        findings.append(Finding("devices", .ok, "\(label): \(traits.joined(separator: ", "))."))
        findings += Self.troubles(of: node, info, tries, holding?.keys.first, gate.settings.policy)
      }
    }
    let answered = outcomes.compactMap { try? $0.outcome.get() }
    if !keys.isEmpty, !answered.isEmpty, answered.allSatisfy({ $0.holding == nil }) {
      findings.append(Finding("devices", .fault, KeyGateError.keyNotEnrolled))
    }
    return (findings, outcomes.contains { $0.outcome.failure?.code == .permissionDenied })
  }

  private static func troubles(
    of node: KeyNode, _ info: KeyInfo, _ tries: Int?, _ key: KeyRecord?, _ policy: Policy
  ) -> [Finding] {
    var errors: [any Error] = []
    if tries == 0 { errors.append(KeyGateError.pinBlocked) }
    if let tries, (1...2).contains(tries) { errors.append(KeyGateError.pinTriesLow(tries)) }
    if info.mustChangePIN {
      errors.append(KeyGateError.pinChangeRequired(node.path))
    } else if let key {
      let policy = max(policy, key.policy, info.alwaysVerifies ? .verify : .touch)
      do { try info.checkCanMeet(policy, at: node.path) } catch { errors.append(error) }
    }
    if info.alwaysVerifies, key?.vault?.verified == false {
      errors.append(KeyGateError.alwaysVerifies(node.path))
    }
    return errors.map { Finding("devices", .fault, $0) }
  }

  /// A desktop login needs neither the rule nor the group, so they are faults only when a key
  /// is out of reach.
  private func access(isDenied: Bool) -> [Finding] {
    let level: Finding.Level = isDenied ? .fault : .note
    let hasRule = ["/etc", "/usr/local/lib", "/usr/lib", "/lib"].contains {
      Glibc.access("\($0)/udev/rules.d/61-keygate.rules", F_OK) == 0
    }
    let rule =
      hasRule
      ? Finding("udev", .ok, "KeyGate's udev rule is installed.")
      : Finding(
        "udev", level, "KeyGate's udev rule is not installed. SSH and headless logins need it.",
        fix: "Install the package, or run `sudo make install`, then replug the key.")
    guard let group = getgrnam("keygate")?.pointee.gr_gid else {
      return [
        rule,
        Finding(
          "group", level, "There is no group `keygate`.",
          fix: "Run `sudo groupadd --system keygate`."),
      ]
    }
    var groups = [gid_t](repeating: 0, count: Int(getgroups(0, nil)))
    getgroups(Int32(groups.count), &groups)
    guard geteuid() == 0 || (groups + [getegid()]).contains(group) else {
      return [
        rule,
        Finding(
          "group", level, "This login is not in the group `keygate`.",
          fix: "Run `sudo usermod -aG keygate $USER`, then log in again."),
      ]
    }
    return [rule, Finding("group", .ok, "This login may use keys with no desktop session.")]
  }
}
