/// What a PAM rule's result does to its stack. See pam.conf(5).
package enum PamControl: Equatable, Sendable {
  /// What libpam does next, for one result of a module.
  package enum Action: Equatable, Sendable {
    case ignore, bad, die, ok, done, reset
    case jump(Int)

    fileprivate init?(_ word: Substring) {
      let named: [Substring: Action] = [
        "ignore": .ignore, "bad": .bad, "die": .die, "ok": .ok, "done": .done, "reset": .reset,
      ]
      guard let action = named[word] ?? UInt16(word).map({ .jump(Int($0)) }) else { return nil }
      self = action
    }
  }

  case required, requisite, sufficient, optional
  /// The bracketed form, such as `[success=1 default=ignore]`, by the name of the result.
  case actions([String: Action])

  init?(_ word: String) {
    switch word {
    case "required": self = .required
    case "requisite": self = .requisite
    case "sufficient": self = .sufficient
    case "optional": self = .optional
    default:
      let words = word.split { $0.isWhitespace || $0 == "=" }
      guard !words.isEmpty, words.count == 2 * word.count(where: { $0 == "=" }) else { return nil }
      var actions: [String: Action] = [:]
      for index in stride(from: 0, to: words.count, by: 2) {
        guard let action = Action(words[index + 1]) else { return nil }
        actions[String(words[index])] = action
      }
      self = .actions(actions)
    }
  }

  private var actions: [Action] {
    if case .actions(let actions) = self { Array(actions.values) } else { [] }
  }

  /// The bracketed form of any control. It always has a `default`.
  var actionsByResult: [String: Action] {
    switch self {
    case .required: ["success": .ok, "ignore": .ignore, "default": .bad]
    case .requisite: ["success": .ok, "ignore": .ignore, "default": .die]
    case .sufficient: ["success": .done, "default": .ignore]
    case .optional: ["success": .ok, "default": .ignore]
    case .actions(let actions): actions.merging(["default": .bad]) { given, _ in given }
    }
  }

  package var onSuccess: Action { actionsByResult["success"] ?? actionsByResult["default"] ?? .bad }

  /// Whether any result of the module is the stack's failure.
  var canRefuse: Bool { actionsByResult.values.contains { $0 == .bad || $0 == .die } }

  /// The most rules that this one can skip.
  var longestJump: Int {
    actions.map { if case .jump(let count) = $0 { count } else { 0 } }.max() ?? 0
  }

  /// Whether the rule can end the stack in success, so that later rules never run.
  var canFinishEarly: Bool { self == .sufficient || actions.contains(.done) }

  /// Whether the rule can forget the failures before it.
  var canReset: Bool { actions.contains(.reset) }

  /// Whether the module's failure is the stack's failure.
  var isBinding: Bool {
    guard case .actions(let actions) = self else { return self == .required || self == .requisite }
    return [.bad, .die].contains(actions["auth_err"] ?? actions["default"] ?? .bad)
  }
}
