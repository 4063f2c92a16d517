/// What becomes of the rules that a passwordless success passes over.
///
/// The key's line is `sufficient`, so it ends the stack, and the password's rule is usually in a
/// shared file among other checks. This follows the path that a right password takes. Each check
/// on it is copied above the key's line where that is safe, and is reported as skipped otherwise.
/// A copy can only refuse, so deleting the key's line by hand opens nothing.
struct PasswordlessPlan {
  static let marker = "# copy managed by keygate"

  /// These ask nothing and count nothing, so they can run early, and twice.
  private static let repeatableChecks: Set = [
    "access", "cap", "debug", "deny", "env", "faildelay", "group", "listfile", "localuser",
    "nologin", "rootok", "securetty", "sepermit", "selinux_permit", "shells", "succeed_if", "time",
    "usertype", "warn", "wheel",
  ]
  /// These offer another way in, or choose between password modules.
  private static let alternatives: Set = ["fprintd", "u2f", "pkcs11", "localuser", "usertype"]

  private(set) var copied: [PamStep] = []
  private(set) var skipped: [PamStep] = []
  private var isPastPassword = false
  /// Set once a rule that was not copied may have jumped or ended the stack. A copy of a later
  /// rule could then refuse someone whom the password admits.
  private var isConditional = false

  init(passingOver steps: ArraySlice<PamStep>) { follow(steps) }

  /// The lines to put above the key's.
  var copies: [UInt8] {
    copied.flatMap { step -> [UInt8] in
      guard let (type, call) = step.rule?.parts else { return [] }
      return Array("\(type) \(step.control.refusingOnly) ".utf8) + call + " \(Self.marker)\n".utf8
    }
  }

  private mutating func follow(_ steps: ArraySlice<PamStep>) {
    var rest = steps
    while let step = rest.popFirst() {
      let covered = rest.prefix(step.control.longestJump)
      if case .substack(let inner) = step.source {
        follow(inner[...])
      } else if step.checksPassword || step.name == "permit" {
        isPastPassword = isPastPassword || step.checksPassword
        if step.control.onSuccess == .done { return }
        if case .jump(let count) = step.control.onSuccess { rest = rest.dropFirst(count) }
      } else if isAlternative(step, covering: covered) {
        continue
      } else if canCopy(step), covered.count == step.control.longestJump,
        covered.allSatisfy({ canCopy($0) && $0.control.longestJump == 0 })
      {
        copied += [step] + covered
        rest = rest.dropFirst(covered.count)
      } else {
        skipped.append(step)
        if step.control.canFinishEarly || step.control.longestJump > 0 { isConditional = true }
      }
    }
  }

  private func isAlternative(_ step: PamStep, covering covered: ArraySlice<PamStep>) -> Bool {
    !isPastPassword && Self.alternatives.contains(step.name) && !step.control.canRefuse
      && (step.control.canFinishEarly || covered.contains(where: \.checksPassword))
  }

  private func canCopy(_ step: PamStep) -> Bool {
    guard let words = step.rule?.words, !isConditional, !step.control.canFinishEarly else {
      return false
    }
    return switch step.name {
    case "faillock": !words.contains("authsucc") && !words.contains("authfail")
    // After the password, a program may take being run for proof of it.
    case "exec": !isPastPassword && !words.contains("expose_authtok")
    case let name: Self.repeatableChecks.contains(name)
    }
  }
}

extension PamStep {
  var rule: PamStack.Line? {
    guard case .rule(let line) = source else { return nil }
    return line
  }

  var text: String { rule?.words.joined(separator: " ") ?? "" }

  /// `env` for pam_env.so.
  fileprivate var name: String {
    guard let module = modules.first, module.hasPrefix("pam_"), module.hasSuffix(".so") else {
      return ""
    }
    return String(module.dropFirst(4).dropLast(3))
  }
}
