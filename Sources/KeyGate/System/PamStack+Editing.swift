extension PamStack {
  /// Finds an included file by name.
  package typealias Includes = (String) -> PamStack?

  /// A rule as libpam counts it for jumps, with the line of this file that brings it in.
  private struct Step {
    let line: Int
    let control: PamControl
    let modules: [String]
  }

  private static let passwordModules: Set = [
    "pam_unix.so", "pam_sss.so", "pam_ldap.so", "pam_krb5.so", "pam_winbind.so",
    "pam_systemd_home.so", "pam_userdb.so",
  ]
  /// Takes the place of a line that another rule's jump counts, and does nothing.
  private static let placeholder = "auth [default=ignore] pam_permit.so # keeps a jump above right"

  /// The lines that call KeyGate's module, whoever wrote them.
  package var keyGateLines: [Line] { lines.filter(\.callsKeyGate) }

  var isManaged: Bool { lines.contains(where: \.isManaged) }

  /// The stack with `mode`'s line in place of any that KeyGate wrote before.
  package func enabling(_ mode: PamMode, includes: Includes) throws(PamObstacle) -> PamStack {
    if keyGateLines.map(\.text) == [mode.line] { return self }
    var stack = disabling(includes: includes)
    if let foreign = stack.keyGateLines.first { throw .foreignLine(foreign.number) }

    let steps = try stack.steps(includes)
    if steps.contains(where: { $0.modules.contains(PamMode.module) }) { throw .alreadyIncluded }
    let index =
      switch mode {
      case .passwordless: try Self.placeBeforePassword(in: steps)
      case .secondFactor: try Self.placeOnEveryPath(in: steps)
      }
    guard !Self.isJumpedOver(line: index, in: steps), !steps.contains(where: \.control.canReset)
    else { throw .jumpOrReset }

    if index > 0, stack.lines[index - 1].bytes.last != .newline {
      stack.lines[index - 1].bytes.append(.newline)
    }
    stack.lines.insert(contentsOf: PamStack(Array("\(mode.line)\n".utf8)).lines, at: index)
    return PamStack(stack.bytes)
  }

  /// The stack without the lines that KeyGate wrote. This works on any file, however damaged.
  package func disabling(includes: Includes) -> PamStack {
    let steps = (try? steps(includes, skippingUnreadable: true)) ?? []
    let kept = lines.enumerated().flatMap { index, line in
      guard line.isManaged else { return line.bytes }
      // Without the line, a jump that someone wrote over it would skip the next rule instead.
      return Self.isJumpedOver(line: index, in: steps) ? Array("\(Self.placeholder)\n".utf8) : []
    }
    return PamStack(kept)
  }

  /// After checks such as pam_nologin's, which a `sufficient` line would otherwise bypass.
  private static func placeBeforePassword(in steps: [Step]) throws(PamObstacle) -> Int {
    guard let step = steps.first(where: { !passwordModules.isDisjoint(with: $0.modules) })
    else { throw .noPasswordRule }
    return step.line
  }

  /// After the password where every success gets that far, else before the first early exit.
  private static func placeOnEveryPath(in steps: [Step]) throws(PamObstacle) -> Int {
    // A stack that refuses only because nothing succeeded would pass on the key alone.
    guard let last = steps.last,
      steps.last(where: { $0.control != .optional })?.control.isBinding == true
    else { throw .nothingRefuses }
    let exit = steps.first { $0.control.canFinishEarly && $0.modules != ["pam_rootok.so"] }
    return exit?.line ?? last.line + 1
  }

  /// Whether a jump from above `line` skips a rule there or further down.
  private static func isJumpedOver(line: Int, in steps: [Step]) -> Bool {
    let above = steps.prefix { $0.line < line }
    return above.enumerated().contains { $0 + $1.control.longestJump >= above.count }
  }

  private func steps(_ includes: Includes, skippingUnreadable: Bool = false) throws(PamObstacle)
    -> [Step]
  {
    var budget = 64  // ends a loop of includes
    func steps(of line: Line, at index: Int) throws(PamObstacle) -> [Step] {
      switch line.statement {
      case .other: return []
      case .unreadable: throw .unreadableLine(line.number)
      case .rule(let control, let module):
        return [Step(line: index, control: control, modules: [module])]
      case .include(let name), .substack(let name):
        budget -= 1
        guard budget >= 0, let included = includes(name),
          !included.lines.contains(where: { $0.statement == .unreadable })
        else { throw .unreadableInclude(name) }
        var inner: [Step] = []
        for line in included.lines { inner += try steps(of: line, at: index) }
        guard case .substack = line.statement else { return inner }
        // A substack counts as one rule, and its jumps and early exits stay inside it.
        let binds = inner.last { $0.control != .optional }?.control.isBinding == true
        let control: PamControl = binds ? .required : .actions(["default": .ok])
        return [Step(line: index, control: control, modules: inner.flatMap(\.modules))]
      }
    }

    var all: [Step] = []
    for (index, line) in lines.enumerated() {
      do { all += try steps(of: line, at: index) } catch { if !skippingUnreadable { throw error } }
    }
    return all
  }
}

extension PamStack.Line {
  fileprivate var callsKeyGate: Bool {
    switch statement {
    case .rule(_, let module): module == PamMode.module
    // Still ours to remove after an editor changed the file's line endings.
    case .unreadable: text.split(whereSeparator: \.isWhitespace).contains(PamMode.module[...])
    case .other, .include, .substack: false
    }
  }

  /// Whether `keygate pam` may replace or remove the line.
  package var isManaged: Bool {
    let words = text.split(whereSeparator: \.isWhitespace)
    return callsKeyGate
      && words.reversed().starts(with: PamMode.marker.split(separator: " ").reversed())
  }
}
