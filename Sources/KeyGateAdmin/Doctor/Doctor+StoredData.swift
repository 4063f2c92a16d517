import KeyGateModel
import KeyGateOS
import KeyGateWrappers

// The checks on settings, keys, attempts, the vault and wrappers.
extension Doctor {
  func storedData() -> [Finding] {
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
}
