import KeyGateOS
import KeyGateProof
import KeyGateStore
import KeyGateVault

// The checks on settings, keys, attempts, the vault and wrappers.
extension Doctor {
  func storedData() -> [Finding] {
    var findings = [
      Finding("settings") {
        let settings = try Settings(at: engine.locations)
        return "Policy \(settings.policy), timeout \(settings.timeout.shortText), "
          + "\(counted(settings.attempts, "attempt")), lockout \(settings.lockout.shortText), "
          + "grace \(settings.grace.shortText), lease \(settings.lease.shortText)."
      },
      Finding("store") {
        let keyring = try engine.keys.load()
        guard !keyring.allKeys.isEmpty else { throw KeyGateError.nothingEnrolled }
        return "\(keyring.countText) enrolled."
      },
      Finding("lockout") {
        let attempts = try engine.attempts.status()
        guard !attempts.isLockedOut else { throw KeyGateError.lockedOut(attempts) }
        return attempts.summary
      },
    ]
    if let background = try? engine.attempts.status(for: .background), background.isForBackground,
      background.isLockedOut
    {
      findings.append(Finding("background", .note, KeyGateError.lockedOut(background)))
    }
    if (try? engine.keys.enrolled()) != nil {
      findings.append(
        Finding("state") {
          try engine.attempts.checkCanRecord()
          try engine.log.checkCanRecord()
          return "Attempts can be counted."
        })
    }
    if (try? VaultFile(engine).exists) != false || (try? engine.keys.load().hasReaders) == true {
      findings += vault()
    }
    if engine.settings.grace > .zero {
      findings.append(
        Finding("grace") {
          try engine.grace.checkIsPossible(for: requester)
          return "A window can be opened."
        })
    }
    return findings + wrappers()
  }

  private func wrappers() -> [Finding] {
    let folder = wrapperFolder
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
    let readers = (try? engine.keys.load().keys.compactMap(\.vault)) ?? []
    let access = Finding("vault") {
      try VaultFile(engine).checkIsUsable()
      _ = try engine.keys.load()
      guard !readers.isEmpty else { throw KeyGateError.vaultNeedsRecovery }
      // One recipient is the recovery key.
      if let count = try VaultFile(engine).recipientCount(), count - 1 < readers.count {
        throw KeyGateError(
          .vaultOutOfReach,
          "\(counted(readers.count, "enrolled key")) joined the vault, but it opens for at most \(max(count - 1, 0)).",
          hint:
            "Add the others again with `keygate secret add-key` or `keygate secret recover --keep FILE`."
        )
      }
      return "\(counted(readers.count, "enrolled key")) can open it."
    }
    let weak = readers.filter { $0.ignoresVerification == true }
    let weakness = "A key opens the vault with no PIN, though the vault's policy asks for one."
    var findings = [access]
    if weak.contains(where: { !$0.verified }) {
      findings.append(
        Finding(
          "vault", .fault, weakness, fix: "`keygate list` names it. \(EnrolledKey.adviceToRejoin)"))
    }
    if weak.contains(where: \.verified) {
      findings.append(
        Finding(
          "vault", .note, weakness,
          fix: "`keygate list` names it. Replace it with a key that has CTAP 2.1 firmware."))
    }
    return findings
  }
}
