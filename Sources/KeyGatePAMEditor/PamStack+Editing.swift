extension PamStack {
  /// Takes the place of a line that another rule's jump counts, and does nothing.
  private static let placeholder = "auth [default=ignore] pam_permit.so # keeps a jump above right"

  /// The lines that ask for the key, whoever wrote them.
  package var keyGateLines: [Line] { lines.filter { $0.callsKeyGate && !$0.isCopy } }

  var isManaged: Bool { lines.contains(where: \.isManaged) }

  /// The stack with `mode`'s line in place of any that KeyGate wrote before.
  package func enabling(_ mode: PamMode, includes: Includes) throws(PamObstacle) -> PamStack {
    if keyGateLines.map(\.text) == [mode.line], hasCurrentCopies(for: mode, includes: includes) {
      return self
    }
    var stack = disabling(includes: includes)
    if let foreign = stack.keyGateLines.first { throw .foreignLine(foreign.number) }

    let steps = try stack.steps(includes)
    if steps.contains(where: { $0.modules.contains(PamMode.module) }) { throw .alreadyIncluded }
    let index = try Self.place(for: mode, in: steps)
    guard !Self.isJumpedOver(line: index, in: steps), !steps.contains(where: \.control.canReset)
    else { throw .jumpOrReset }

    if index > 0, stack.lines[index - 1].bytes.last != .newline {
      stack.lines[index - 1].bytes.append(.newline)
    }
    let plan = stack.plan(for: mode, includes: includes)
    let added = plan.linesAbove + "\(mode.line)\n".utf8 + plan.linesBelow
    stack.lines.insert(contentsOf: PamStack(added).lines, at: index)
    return PamStack(stack.bytes)
  }

  /// What becomes of the rules that `mode`'s line would pass over. A second factor passes none.
  func plan(for mode: PamMode, includes: Includes) -> PasswordlessPlan {
    guard mode.isPasswordless, let steps = try? disabling(includes: includes).steps(includes),
      let line = try? Self.place(for: mode, in: steps)
    else { return PasswordlessPlan(opensKeyring: false, passingOver: []) }
    return PasswordlessPlan(
      opensKeyring: mode.opensKeyring, passingOver: steps.drop { $0.line < line })
  }

  /// False once a rule that was copied, or that should have been, has changed.
  package func hasCurrentCopies(for mode: PamMode, includes: Includes) -> Bool {
    let plan = plan(for: mode, includes: includes)
    return lines.filter(\.isCopy).flatMap(\.bytes) == plan.linesAbove + plan.linesBelow
  }

  /// The stack without the lines that KeyGate wrote. This works on any file, however damaged.
  package func disabling(includes: Includes) -> PamStack {
    // A copied rule's jump goes with the copies that it counts.
    var steps = (try? steps(includes, skippingUnreadable: true)) ?? []
    for index in steps.indices where lines[steps[index].line].isCopy {
      steps[index].control = .optional
    }
    let kept = lines.enumerated().flatMap { index, line in
      guard line.isManaged else { return line.bytes }
      // Without the line, a jump that someone wrote over it would skip the next rule instead.
      return Self.isJumpedOver(line: index, in: steps) ? Array("\(Self.placeholder)\n".utf8) : []
    }
    return PamStack(kept)
  }

  private static func place(for mode: PamMode, in steps: [PamStep]) throws(PamObstacle) -> Int {
    switch mode.kind {
    case .secondFactor: try placeOnEveryPath(in: steps)
    case .passwordless, .locker, .sharedWithLockers:
      try place(before: steps.first(where: \.checksPassword))
    case .parallel: try place(before: steps.first { !$0.readers.isEmpty })
    }
  }

  /// After checks such as pam_nologin's, which a `sufficient` line would otherwise bypass.
  private static func place(before step: PamStep?) throws(PamObstacle) -> Int {
    guard let step else { throw .noPasswordRule }
    return step.line
  }

  /// After the password where every success gets that far, else before the first early exit.
  private static func placeOnEveryPath(in steps: [PamStep]) throws(PamObstacle) -> Int {
    // A stack that refuses only because nothing succeeded would pass on the key alone.
    guard let last = steps.last,
      steps.last(where: { $0.control != .optional })?.control.isBinding == true
    else { throw .nothingRefuses }
    let exit = steps.first { $0.control.canFinishEarly && $0.modules != ["pam_rootok.so"] }
    return exit?.line ?? last.line + 1
  }

  /// Whether a jump from above `line` skips a rule there or further down.
  private static func isJumpedOver(line: Int, in steps: [PamStep]) -> Bool {
    let above = steps.prefix { $0.line < line }
    return above.enumerated().contains { $0 + $1.control.longestJump >= above.count }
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

  /// Whether an account with no key gets past the line.
  package var excusesTheUnenrolled: Bool { words.contains("nouserok") }

  package var unsealsPassword: Bool { words.contains("keyring") }

  /// Whether `keygate pam` may replace or remove the line.
  package var isManaged: Bool { isCopy || (callsKeyGate && ends(in: PamMode.marker)) }

  fileprivate var isCopy: Bool { statement != .other && ends(in: PasswordlessPlan.marker) }

  private func ends(in marker: String) -> Bool {
    text.split(whereSeparator: \.isWhitespace).reversed().starts(
      with: marker.split(separator: " ").reversed())
  }
}
