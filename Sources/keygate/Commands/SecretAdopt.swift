import KeyGate
import KeyGateImport
import KeyGateOS
import KeyGateProjects
import KeyGatePrompts

extension Run {
  func secretAdopt() async throws {
    let context = try context()
    var adoption = try await context.vault.planAdoption(
      ofFileAtPath: operand, prefix: invocation.value(.prefix))
    guard !adoption.entries.isEmpty else {
      return try Output.success("\(operand.escaped) has no value left to move.")
    }
    try await context.vault.checkIsReady()
    if invocation.has(.yes) {
      for line in adoption.table { Output.diagnostic(line) }
    } else {
      try review(&adoption)
    }
    guard !adoption.chosen.isEmpty else {
      return try Output.success("Nothing was moved, and \(operand.escaped) is as it was.")
    }
    let report = try await prompting(context) { [adoption] in try await $0.vault.adopt(adoption) }
    try Output.success(
      "Moved \(counted(report.secrets.count, "secret")) to \(adoption.prefix), and left references in \(operand.escaped)."
    )
    advise(after: adoption, report)
  }

  /// Shows the plan and takes corrections, until the person agrees.
  private func review(_ adoption: inout Adoption) throws {
    guard let terminal = try? foregroundTerminal() else {
      for line in adoption.table { Output.diagnostic(line) }
      throw KeyGateError(
        .usage, "There is no terminal to confirm this on, so nothing was moved.",
        hint: "Run it in the foreground of one, or add --yes to move the values that are marked.")
    }
    while true {
      for line in adoption.table { terminal.line(line) }
      let answer = try ask("Type numbers to switch, y to go on, or n to stop [y]: ", on: terminal)
      let words = answer.lowercased().split { $0.isWhitespace || $0 == "," }
      if words.isEmpty || words == ["y"] || words == ["yes"] { return }
      if words == ["n"] || words == ["no"] {
        throw KeyGateError(
          .cancelled, "Nothing was moved.", hint: "Run it again when you are ready.")
      }
      let numbers = words.compactMap { Int($0) }.filter((1...adoption.entries.count).contains)
      guard numbers.count == words.count else {
        terminal.line("Those are not numbers from 1 to \(adoption.entries.count).", .bad)
        continue
      }
      for number in Set(numbers) { adoption.entries[number - 1].isSecret.toggle() }
    }
  }

  private func advise(after adoption: Adoption, _ report: AdoptionReport) {
    for entry in adoption.chosen {
      guard let doubt = entry.source.doubt else { continue }
      Output.note("note: \(entry.variable) (line \(entry.line)) was stored \(doubt.explanation).")
    }
    if let inGit = report.variablesInGit, !inGit.isEmpty {
      Output.note(
        "warning: git still has the old file, with the values of \(inGit.joined(separator: ", ")). "
          + "Change those secrets if anyone else has had the repository.")
    } else if report.variablesInGit == nil {
      Output.note("warning: git could not say whether it has the old file. Check with `git log`.")
    }
    if report.hasOtherLinks {
      Output.note(
        "warning: The old file has another name, a hard link, and is still in clear there.")
    }
    let staying = adoption.entries.filter { !$0.isSecret }
    for entry in staying where entry.guess == .partlySecret {
      Output.note(
        "warning: \(entry.variable) (line \(entry.line)) may still hold a secret in clear. "
          + "Give that part a line of its own, and adopt the file again.")
    }
    Output.note(
      "note: From now on, start your program with "
        + "`keygate exec --env-file \(Array(operand.utf8).shellQuoted) -- COMMAND`.")
    if staying.contains(where: { [.builtFromVariables, .partlySecret].contains($0.guess) }) {
      Output.note("note: Add --expand if your program used to replace the variables in that file.")
    }
  }
}

extension Adoption {
  /// It shows no value, since any might be a secret.
  fileprivate var table: [String] {
    let width = entries.map(\.variable.count).max() ?? 0
    let rows = entries.enumerated().map { index, entry in
      let fate = entry.isSecret ? "secret" : "stays "
      return
        "\(String(index + 1).padded(to: 3)) \(fate)  \(entry.variable.padded(to: width))  \(entry.reason)"
    }
    return (["Each secret of \(path) moves to the vault, under \(prefix)"] + rows).map(\.escaped)
  }
}
