import KeyGate
import KeyGateOS
import KeyGateProcess
import KeyGateWrappers

extension Run {
  /// The options that a wrapper keeps for its gated calls.
  private static let passedOn = Option.ask + [.fresh, .secret]

  func wrap() throws {
    let folder = WrapperFolder(try locations())
    let modes = [Option.list, .renew, .explain].filter(invocation.has)
    let hasRules = (Self.passedOn + [.when, .match]).contains(where: invocation.has)
    if let mode = modes.first,
      hasRules || modes.count > 1 || (mode != .explain && !invocation.operands.isEmpty)
    {
      throw invocation.misuse("\(mode.flag) stands alone.")
    }
    if invocation.has(.list) {
      for file in try folder.list() { try Output.result(file.wrapper.summary) }
    } else if invocation.has(.renew) {
      let files = try folder.list()
      for file in files { try folder.install(file.wrapper) }
      try Output.success("Renewed \(counted(files.count, "wrapper")).")
    } else if invocation.operands.isEmpty {
      throw invocation.misuse("NAME is missing.")
    } else if invocation.has(.explain) {
      try explain(in: folder)
    } else {
      try install(in: folder)
    }
  }

  func unwrap() throws {
    try WrapperFolder(locations()).remove(operand)
    try Output.success("Unwrapped \(operand.quoted).")
  }

  private func explain(in folder: WrapperFolder) throws {
    let wrapper = try folder.wrapper(named: operand)
    let verdict =
      wrapper.rule(gating: invocation.program).map {
        "is gated \($0.summary)\(wrapper.optionsSummary)"
      }
      ?? "is not gated: no rule matches it"
    try Output.result("\(wrapper.name): this call \(verdict).".escaped)
    if !folder.isFirstOnPath(for: operand) {
      Output.note("note: The wrapper is not first on PATH. \(folder.pathAdvice.escaped)")
    }
  }

  private func install(in folder: WrapperFolder) throws {
    guard invocation.operands.count == 1 else {
      throw KeyGateError(
        .usage, "\(invocation.operands[1].quoted) is one argument too many.",
        hint: "Give the words to gate in quotes, as in --match 'rollout restart'.")
    }
    // A bad value is refused now, not at each use.
    _ = try request("", on: gate())
    let secrets = try SecretBinding.all(in: invocation)
    let options = Self.passedOn.filter(invocation.has).flatMap { option in
      option.placeholder == nil
        ? [option.flag] : invocation.values(option).flatMap { [option.flag, $0] }
    }
    let wrapper = try Wrapper(
      name: operand, words: invocation.values(.when), patterns: invocation.values(.match),
      options: options)
    let plainFolders = ProgramSearch.folders.filter { !ProgramSearch.holdsWrappers($0) }
    guard (try? ProgramSearch.resolve(Array(operand.utf8), in: plainFolders)) != nil else {
      throw KeyGateError(
        .notFound, "There is no program \(operand.quoted) on PATH to wrap.",
        hint: "Check its spelling, or install it first.")
    }
    let old = try folder.install(wrapper)
    try Output.success("Wrapped \(wrapper.summary).")
    if let old, old != wrapper {
      Output.note("note: It replaces the earlier wrapper, \(old.summary).")
    }
    for caveat in wrapper.caveats(secrets: secrets.map(\.name)) {
      Output.note("note: \(caveat.escaped)")
    }
    Output.note(
      folder.isFirstOnPath(for: operand)
        ? "note: In shells that are already open, run `hash -r`."
        : "note: It has no effect yet. \(folder.pathAdvice.escaped)")
  }
}
