import KeyGate
import KeyGateEngine
import KeyGateModel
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
  func unlock() throws -> Permit {
    func json(_ approval: Approval?, _ error: KeyGateError?) -> UnlockJSON {
      let attempts = try? gate().attemptStatus()
      return UnlockJSON(
        ok: approval != nil, key: Nullable(approval?.keyName),
        verified: approval?.isVerified ?? false,
        attemptsRemaining: attempts?.remaining ?? 0,
        lockoutSeconds: attempts?.lockout.wholeSeconds ?? 0,
        error: error.map(ErrorJSON.init))
    }
    let (approval, window) = try answering(orElse: { json(nil, $0) }, askToUnlock)
    if invocation.has(.json) {
      try Output.json(json(approval, nil))
    } else {
      try Output.success(
        "Unlocked with \(approval.keyName.quoted)."
          + (window.map { " This terminal needs no touch for \($0.shortText)." } ?? ""))
    }
    return Permit(approval)
  }

  private func askToUnlock() throws -> (Approval, window: Duration?) {
    let gate = try gate()
    let request = try request("Unlock", on: gate)
    let length = try invocation.duration(.graceFor, within: Settings.graceRange)
    if length ?? .zero > .zero { try gate.checkGraceIsPossible() }
    let approval = try prompting { try gate.authenticate(request, with: $0, cancellation: $1) }
    guard length ?? gate.settings.grace > .zero else { return (approval, nil) }
    do { try gate.openGraceWindow(after: approval, for: length) } catch  where length == nil {
      Output.note("note: The `grace` setting had no effect. \(KeyGateError(error))")
      return (approval, nil)
    }
    return (approval, length ?? gate.settings.grace)
  }
}
