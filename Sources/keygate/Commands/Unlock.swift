import KeyGate
import KeyGateEngine
import KeyGateOS

private struct UnlockJSON: Encodable {
  let ok: Bool
  let key: Nullable<String>
  let verified: Bool
  let attemptsRemaining: Int
  let lockoutSeconds: Int
  let error: ErrorJSON?
}

extension Run {
  func unlock() async throws -> Permit {
    let unlock = try await answering(orElse: json(refusal:)) {
      let context = try context()
      let length = try invocation.duration(.graceFor, within: Settings.graceRange)
      return try await prompting(context) { try await $0.unlock(graceWindow: length) }
    }
    if let obstacle = unlock.graceObstacle {
      Output.note("note: The `grace` setting had no effect. \(obstacle)")
    }
    if invocation.has(.json) {
      try Output.json(await json(approval: unlock.approval, error: nil))
    } else {
      let window = unlock.graceWindow.map { " This terminal needs no touch for \($0.shortText)." }
      try Output.success("Unlocked with \(unlock.approval.keyName.quoted).\(window ?? "")")
    }
    return Permit(unlock.approval)
  }

  private func json(refusal: KeyGateError) async -> UnlockJSON {
    await json(approval: nil, error: refusal)
  }

  private func json(approval: Approval?, error: KeyGateError?) async -> UnlockJSON {
    // Not `context()`, which refuses a bad flag.
    var context = KeyGateContext()
    context.timeout = try? timeout()
    let attempts = try? await context.attemptStatus()
    return UnlockJSON(
      ok: approval != nil, key: Nullable(approval?.keyName),
      verified: approval?.isVerified ?? false,
      attemptsRemaining: attempts?.remaining ?? 0,
      lockoutSeconds: attempts?.lockout.wholeSeconds ?? 0,
      error: error.map(ErrorJSON.init))
  }
}
