/// What becomes of the rules that a passwordless success passes over.
///
/// The key's line is `sufficient`, so it ends the stack, and the password's rule is usually in a
/// shared file among other checks. Each check that a right password could meet is copied above the
/// key's line if it can safely run twice, and is reported as skipped otherwise.
///
/// A copy neither grants nor refuses. Where its rule would refuse, it jumps over the key's line,
/// and the stack then decides as it did without KeyGate.
///
/// Where the key opens the keyring, the keyrings' rules are copied below the key's line, and a last
/// line there ends the stack. No password module sees the unsealed password, so an old one does no harm.
struct PasswordlessPlan {
  static let marker = "# copy managed by keygate"

  /// Where a result of a copied rule leads.
  private enum Destination {
    case position(Int)
    case pastTheKey
  }

  private struct Copy {
    let visit: PasswordPath.Visit
    /// By the name of the result.
    let destinations: [String: Destination]
  }

  /// These ask nothing and count nothing.
  private static let repeatable: Set = [
    "access", "cap", "debug", "env", "faildelay", "faillock", "group", "listfile", "localuser",
    "nologin", "rootok", "securetty", "selinux_permit", "sepermit", "shells", "succeed_if", "time",
    "usertype", "warn", "wheel",
  ]
  /// These do nothing but give a result.
  private static let tests: Set = ["localuser", "rootok", "succeed_if", "usertype"]
  /// Before the password, these offer another way in.
  private static let alternatives: Set = ["fprintd", "pkcs11", "u2f"]

  private var planned: [Copy] = []
  private let opensKeyring: Bool
  private var keyrings: [PamStep] = []
  private(set) var skipped: [PamStep] = []

  init(opensKeyring: Bool, passingOver steps: ArraySlice<PamStep>) {
    self.opensKeyring = opensKeyring
    let path = PasswordPath(Array(steps))
    for visit in path.visits {
      let step = visit.step
      let isAlternative =
        Self.alternatives.contains(step.name) && !visit.followsRightPassword
        && !step.control.canRefuse
      if Self.isRepeatable(step) {
        planned.append(Copy(visit: visit, destinations: Self.destinations(of: visit, on: path)))
      } else if opensKeyring, step.opensKeyring {
        keyrings.append(step)
      } else if step.name == "deny" {
        if visit.isUnavoidable {
          planned.append(Copy(visit: visit, destinations: ["default": .pastTheKey]))
        }
      } else if !isAlternative {
        skipped.append(step)
      }
    }
    // From the last, since dropping one can leave an earlier jump with nothing to jump over.
    for index in planned.indices.reversed()
    where Self.tests.contains(planned[index].visit.step.name) {
      if jumps(of: index).values.allSatisfy({ $0 == 0 }) { planned.remove(at: index) }
    }
  }

  /// The rules that are copied or skipped.
  var rules: [PamStep] { planned.map(\.visit.step) + keyrings + skipped }

  /// The lines to put above the key's.
  var linesAbove: [UInt8] {
    planned.indices.flatMap { index -> [UInt8] in
      let jumps = jumps(of: index)
      let actions = jumps.filter { $0.key == "default" || $0.value != jumps["default"] }
        .sorted { $0.key > $1.key }.map { "\($0)=\($1 == 0 ? "ignore" : String($1))" }
      return Self.copy(of: planned[index].visit.step, actions: actions.joined(separator: " "))
    }
  }

  /// The lines to put below the key's.
  var linesBelow: [UInt8] { landing + keyringLines }

  /// A rule that does nothing, for the jumps to land on. Should someone delete the key's line, they
  /// then jump over this, and not over a rule that matters.
  private var landing: [UInt8] {
    let needsLanding = planned.indices.contains {
      jumps(of: $0).values.contains(planned.count - $0)
    }
    return needsLanding ? Self.line("auth [default=ignore] pam_permit.so") : []
  }

  /// A keyring's rule runs only with a password. With none, KWallet's would ask for one, and with an
  /// empty one, GNOME's would make a keyring that is not encrypted.
  private var keyringLines: [UInt8] {
    guard opensKeyring else { return [] }
    let condition = Self.line("auth [success=ignore default=1] \(PamMode.module) if=unsealed")
    return keyrings.flatMap { condition + Self.copy(of: $0, actions: "default=ignore") }
      + Self.line("auth sufficient \(PamMode.module) if=granted")
  }

  private static func line(_ rule: String) -> [UInt8] { Array("\(rule) \(marker)\n".utf8) }

  private static func copy(of step: PamStep, actions: String) -> [UInt8] {
    guard let (type, call) = step.rule?.parts else { return [] }
    return Array("\(type) [\(actions)] ".utf8) + call + " \(marker)\n".utf8
  }

  /// For each result of a copy, the number of lines that it jumps over.
  private func jumps(of index: Int) -> [String: Int] {
    let later = planned[(index + 1)...]
    return planned[index].destinations.mapValues { destination in
      switch destination {
      case .position(let position): later.count { $0.visit.position < position }
      case .pastTheKey: later.count + 1
      }
    }
  }

  private static func destinations(of visit: PasswordPath.Visit, on path: PasswordPath) -> [String:
    Destination]
  {
    visit.step.control.actionsByResult.mapValues { action in
      guard let position = visit.position(after: action) else { return .pastTheKey }
      // A refusal after a password's rule is for those whose password was wrong.
      let isForEveryone = visit.followsRightPassword || !visit.followsPasswordRule
      return isForEveryone && path.refuses(at: position) ? .pastTheKey : .position(position)
    }
  }

  private static func isRepeatable(_ step: PamStep) -> Bool {
    let words = step.rule?.words ?? []
    return repeatable.contains(step.name) && !words.contains("authsucc")
      && !words.contains("authfail")
  }
}
