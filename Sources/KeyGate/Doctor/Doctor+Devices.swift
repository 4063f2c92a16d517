import Glibc

// The checks on attached keys, and on this login's access to them.
extension Doctor {
  func devices() throws -> (findings: [Finding], isDenied: Bool) {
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
  func access(isDenied: Bool) -> [Finding] {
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
