import Glibc
import KeyGate
import KeyGateAgent
import KeyGateOS

// `secret import` and `export`.
extension Run {
  func secretExport() async throws -> Permit {
    let format = try invocation.format(or: ExportFormat.dotenv)
    let export = try await prompting(context()) {
      try await $0.vault.exportWithPermit(prefix: invocation.operands.first, as: format)
    }
    Output.makeFilePrivate()
    try Output.result(export.text)
    return export.permit
  }

  func secretImport() async throws {
    let context = try context()
    let file = try await context.vault.readImport(
      atPath: operandPath, prefix: invocation.value(.prefix))
    if !file.ownReferences.isEmpty {
      Output.note(
        "note: Left out, because the file only refers to them: "
          + "\(file.ownReferences.joined(separator: ", ")).")
      if file.secrets.isEmpty { return try Output.success("Nothing is left to import.") }
    }
    guard !file.secrets.isEmpty else {
      throw KeyGateError(
        .invalidInput, "\(operand) holds no entries.", hint: "Give a file of NAME=value lines.")
    }
    let amount = counted(file.secrets.count, "secret")
    let stored = try await prompting(context) { try await $0.vault.storeAndReport(file) }
    let replaced = stored.replaced
    try Output.success("Imported \(amount).")
    if !replaced.isEmpty {
      Output.note(
        "note: Replaced \(counted(replaced.count, "secret")) that had a value before: "
          + "\(replaced.joined(separator: ", ")).")
    }
    noteShortenedHistories(of: stored.shortened)
    advise(on: file)
  }

  private func advise(on file: DotEnvFile) {
    let codeChanging = file.codeChangingNames
    if !codeChanging.isEmpty {
      Output.note(
        "warning: As variables, these can change which code runs, and --secret-prefix sets them without naming them: "
          + "\(codeChanging.joined(separator: ", ").shortened(to: 1000)).")
    }
    let doubts = file.doubts
    for doubt in doubts { Output.note("note: \(file.remark(on: doubt, verb: "stored"))") }
    var status = stat()
    if !doubts.isEmpty {
      Output.note(
        "note: Keep the file until you have checked each of those with `keygate secret get NAME`. "
          + "`keygate secret set NAME` corrects one.")
    } else if operand != "-", stat(operand, &status) == 0, status.st_mode & S_IFMT == S_IFREG {
      Output.note("note: \(operand.escaped) is still in clear. Delete it when you are done.")
    }
  }
}
