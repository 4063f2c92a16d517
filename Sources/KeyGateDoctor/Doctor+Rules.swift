import Glibc
import KeyGateOS
import KeyGateProcess
import KeyGateRuleCheck
import KeyGateRuleClient
import KeyGateRules
import KeyGateWire

// The checks on rules, and on the ways around them. They matter only where there are rules.
extension Doctor {
  /// A member of any of these can become root with no password.
  private static let rootGroups = ["docker", "lxd", "incus-admin", "libvirt", "disk"]

  func rules() -> [Finding] {
    // A folder that this user may not list can still hold rules.
    let isHidden = Glibc.access(RuleFolder.path, R_OK) != 0 && errno == EACCES
    guard isHidden || !namesInFolder(RuleFolder.path).isEmpty else { return [] }
    let around = (engine.locations.account ?? Account(id: geteuid())).map(waysAround) ?? []
    return ruleService(mayHaveNoRule: isHidden) + ruleFiles() + around
  }

  /// The service listens only while a rule exists.
  private func ruleService(mayHaveNoRule: Bool) -> [Finding] {
    guard mayHaveNoRule || RuleFolder.hasRules else { return [] }
    let path = ServiceSocket.rules.path
    guard (try? RuleChannel.connect(cancellation)) != nil else {
      return [
        Finding(
          "rule service", mayHaveNoRule ? .note : .fault, "Nothing listens on \(path).",
          fix: "As root, run `systemctl enable --now keygate-rulesd.path`.")
      ]
    }
    return [Finding("rule service", .ok, "\(path) takes connections."), ruleSandbox]
  }

  private func ruleFiles() -> [Finding] {
    let checks: [RuleCheck]
    do { checks = try RuleCheck.ofAllRules() } catch { return [Finding("rules", .fault, error)] }
    let readable = checks.filter { Glibc.access($0.path, R_OK) == 0 }
    let faulty = readable.count { !$0.faults.isEmpty }
    let doubtful = readable.count { !$0.warnings.isEmpty }
    let level: Finding.Level = faulty > 0 ? .fault : doubtful > 0 ? .note : .ok
    let summary =
      "\(counted(readable.count, "file")) read: \(faulty) with faults, \(doubtful) with warnings."
    return [
      Finding("rules", level, summary, fix: level == .ok ? nil : "Run `sudo keygate rule check`.")
    ]
  }

  private func waysAround(for user: Account) -> [Finding] {
    guard user.id != 0 else { return [] }
    let effect =
      "so any of your programs can become root, go around the rules and read their secrets."
    let groups = Self.rootGroups.filter { groupID(named: $0).map(user.groups.contains) ?? false }
    let findings = groups.map { group in
      Finding(
        "rule boundary", .note, "You are in the group \(group), \(effect)",
        fix: "Leave it with `sudo gpasswd --delete $USER \(group)`, and log in again.")
    }
    guard hasSudoWithoutPassword(user) else { return findings }
    return findings + [
      Finding(
        "rule boundary", .note,
        "sudo runs commands for you with no password (NOPASSWD). If one gives a shell or writes files, your programs can go around the rules.",
        fix: "`sudo -l` lists them. Remove them with `sudo visudo`, or make rules of them.")
    ]
  }

  /// Only root can read sudoers, but sudo lists a user's rights unasked if any needs no password.
  private func hasSudoWithoutPassword(_ user: Account) -> Bool {
    guard let sudo = ProgramSearch.helper("sudo") else { return false }
    let whose = user.id == geteuid() ? [] : ["-U", user.name]
    let limit = WaitLimit(timeout: .seconds(10), cancellation: cancellation)
    let rights = try? Subprocess(sudo, ["-n", "-l"] + whose).run(within: limit).output
    return ["NOPASSWD", "!authenticate"].contains { rights?.unprotectedText.contains($0) == true }
  }
}
