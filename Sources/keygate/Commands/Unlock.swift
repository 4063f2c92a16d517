import KeyGate
import KeyGateAgent
import KeyGateOS
import KeyGateStore

private struct UnlockJSON: Encodable {
  let ok: Bool
  let key: Nullable<String>
  let verified: Bool
  let attemptsRemaining: Int
  let lockoutSeconds: Int
  let leasedSecrets: [String]
  let guardsOff: [String]
  let error: ErrorJSON?
}

extension Run {
  func unlock() async throws -> Permit {
    let unlock = try await answering(orElse: json(refusal:)) {
      let context = try context()
      let length = try invocation.duration(.graceFor, within: Settings.graceRange)
      let names = invocation.values(.secret)
      let prefixes = invocation.values(.secretPrefix)
      guard !(names + prefixes).isEmpty || invocation.has(.age) else {
        return try await prompting(context) { try await $0.unlock(graceWindow: length) }
      }
      guard let length else {
        throw invocation.misuse("A lease on secrets needs a length, such as --for 8h.")
      }
      return try await prompting(context) {
        try await $0.lease(
          secrets: names, prefixes: prefixes, decryptsAgeFiles: invocation.has(.age), for: length)
      }
    }
    if let obstacle = unlock.graceObstacle {
      Output.note("note: The `grace` setting had no effect. \(obstacle)")
    }
    for prefix in invocation.values(.secretPrefix) {
      let folder = SecretPattern.children(of: (try? SecretPattern.folder(named: prefix)) ?? "")
      guard !unlock.leasedSecrets.contains(where: folder.matches) else { continue }
      Output.note("note: No secret is directly under \(prefix.quoted).")
    }
    if invocation.has(.json) {
      try Output.json(await json(unlock, error: nil))
    } else {
      let scope =
        terminal == nil ? "The program that asked, with all that it starts," : "This terminal"
      let window = unlock.graceWindow.map { " \(scope) needs no touch for \($0.shortText)." }
      try Output.success("Unlocked with \(unlock.approval.keyName.quoted).\(window ?? "")")
      if unlock.graceWindow != nil {
        let guards = (["keygate exec"] + unlock.guardsOff).joined(separator: ", ")
        try Output.result("Guards that are off until then: \(guards.escaped)")
      }
      if !unlock.leasedSecrets.isEmpty {
        try Output.result(
          "Leased: \(unlock.leasedSecrets.joined(separator: ", ").shortened(to: 1000).escaped)")
      }
    }
    return Permit(unlock.approval)
  }

  private func json(refusal: KeyGateError) async -> UnlockJSON {
    await json(nil, error: refusal)
  }

  private func json(_ unlock: Unlock?, error: KeyGateError?) async -> UnlockJSON {
    let approval = unlock?.approval
    // Not `context()`, which refuses a bad flag.
    var context = KeyGateContext()
    context.timeout = try? timeout()
    let attempts = try? await context.attemptStatus()
    return UnlockJSON(
      ok: approval != nil, key: Nullable(approval?.keyName),
      verified: approval?.isVerified ?? false,
      attemptsRemaining: attempts?.remaining ?? 0,
      lockoutSeconds: attempts?.lockout.wholeSeconds ?? 0,
      leasedSecrets: unlock?.leasedSecrets ?? [], guardsOff: unlock?.guardsOff ?? [],
      error: error.map(ErrorJSON.init))
  }
}
