/// The rules that someone with a right password can meet in a stack, whichever of its password
/// modules knows them.
struct PasswordPath {
  /// One such rule. Positions count rules from the start, with substacks spread out.
  struct Visit {
    let step: PamStep
    let position: Int
    /// The positions of the later steps in this rule's stack or substack, then of its end.
    fileprivate let following: [Int]
    var followsRightPassword = false
    var followsPasswordRule = false
    /// The rule before it offers no way around it.
    var isUnavoidable = false
    fileprivate var isReached = false

    /// Where libpam goes on. Nil if the action fails the stack.
    func position(after action: PamControl.Action) -> Int? {
      switch action {
      case .ok, .ignore, .reset: following.first
      case .jump(let count): following.dropFirst(count).first ?? following.last
      case .done: following.last
      case .bad, .die: nil
      }
    }
  }

  private var rules: [Visit] = []

  init(_ steps: [PamStep]) {
    spread(steps)
    let lastPassword = rules.lastIndex(where: \.step.checksPassword) ?? -1
    reach(0, afterRightPassword: false, isUnavoidable: true)
    for position in rules.indices {
      rules[position].followsPasswordRule = rules[..<position].contains(
        where: \.step.checksPassword)
      // Past the last password module, a wrong password is on its way to a refusal.
      if lastPassword >= 0, position > lastPassword, !rules[position].followsRightPassword {
        rules[position].isReached = false
      }
      if rules[position].isReached { leave(rules[position]) }
    }
  }

  /// In order, without the password modules and pam_permit.
  var visits: [Visit] {
    rules.filter { $0.isReached && !$0.step.checksPassword && $0.step.name != "permit" }
  }

  func refuses(at position: Int) -> Bool {
    position < rules.count && rules[position].step.name == "deny"
      && rules[position].step.control.isBinding
  }

  private mutating func spread(_ steps: [PamStep]) {
    let starts = steps.reduce(into: [rules.count]) { $0.append($0.last! + $1.modules.count) }
    for (index, step) in steps.enumerated() {
      if case .substack(let inner) = step.source {
        spread(inner)
      } else {
        rules.append(
          Visit(step: step, position: starts[index], following: Array(starts[(index + 1)...])))
      }
    }
  }

  private mutating func leave(_ rule: Visit) {
    let actions = rule.step.control.actionsByResult
    let onSuccess = rule.position(after: rule.step.control.onSuccess)
    let isPast = rule.followsRightPassword
    if rule.step.checksPassword {
      reach(onSuccess, afterRightPassword: true, isUnavoidable: true)
      guard !isPast else { return }
      for action in actions.values {
        reach(rule.position(after: action), afterRightPassword: false)
      }
    } else if rule.step.name == "permit" {
      reach(onSuccess, afterRightPassword: isPast, isUnavoidable: rule.isUnavoidable)
    } else if !refuses(at: rule.position) {
      let targets = Set(actions.values.compactMap(rule.position(after:)))
      for target in targets {
        reach(
          target, afterRightPassword: isPast,
          isUnavoidable: rule.isUnavoidable && targets.count == 1)
      }
    }
  }

  private mutating func reach(
    _ position: Int?, afterRightPassword: Bool, isUnavoidable: Bool = false
  ) {
    guard let position, position < rules.count else { return }
    rules[position].isReached = true
    if afterRightPassword { rules[position].followsRightPassword = true }
    if isUnavoidable { rules[position].isUnavoidable = true }
  }
}
