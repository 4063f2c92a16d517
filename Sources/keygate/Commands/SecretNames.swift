import KeyGate
import KeyGateOS
import KeyGateStore

private struct FoundJSON: Encodable {
  let secrets: [String]
  let complete: Bool
}

// `secret list`, `find`, `rename` and `remove`.
extension Run {
  func secretList() async throws {
    let prefix = invocation.operands.first ?? ""
    let names = try await answering {
      guard invocation.has(.leased) else {
        return try await prompting(context()) { try await $0.vault.names(withPrefix: prefix) }
      }
      let leased = try await context().remembered().leases.filter(\.servesThisProcess).flatMap(
        \.secrets)
      return Set(leased).filter { $0.hasPrefix(prefix) && $0 != SecretPattern.ageFiles }.sorted()
    }
    if invocation.has(.json) {
      try Output.json(["secrets": names])
    } else if !names.isEmpty {
      try Output.result(names.map(\.escaped).joined(separator: "\n"))
    } else if invocation.has(.leased) {
      Output.note("No lease gives this terminal such a secret.")
    } else if prefix.isEmpty {
      Output.note("The vault is empty. Add to it with `keygate secret set NAME`.")
    } else {
      Output.note("No secret's name starts with \(prefix.quoted).")
    }
  }

  func secretFind() async throws {
    let found = try await answering {
      guard !operand.isEmpty else { throw invocation.misuse("TEXT is empty.") }
      return try await prompting(context()) {
        try await $0.vault.find(operand, allowsLease: !invocation.has(.fresh))
      }
    }
    if invocation.has(.json) {
      try Output.json(FoundJSON(secrets: found.names, complete: found.isComplete))
    } else if found.names.isEmpty {
      let near = found.nearNames.map(\.quoted).joined(separator: " or ")
      Output.note(
        "No secret has \(operand.quoted) in its name."
          + (near.isEmpty ? "" : " Did you mean \(near)?"))
    } else {
      try Output.result(found.names.map(\.escaped).joined(separator: "\n"))
    }
    if !found.isComplete {
      Output.note("note: Only your everyday secrets were searched. Add --fresh to search them all.")
    }
  }

  func secretRename() async throws {
    let target = invocation.operands[1]
    if operand.hasSuffix("/") {
      let names = try await prompting(context()) {
        try await $0.vault.rename(folder: operand, to: target)
      }
      return try Output.success("Renamed \(counted(names.count, "secret")), now: \(listed(names)).")
    }
    // As with mv, a secret that is moved to a folder keeps its own name.
    let ownName = target.hasSuffix("/") ? operand.split(separator: "/").last ?? "" : ""
    let new = (target == "/" ? "" : target) + ownName
    try await prompting(context()) { try await $0.vault.rename(operand, to: new) }
    try Output.success("Renamed \(operand.quoted) to \(new.quoted).")
  }

  func secretRemove() async throws {
    if operand.hasSuffix("/") {
      let names = try await prompting(context()) { try await $0.vault.remove(folder: operand) }
      return try Output.success("Removed \(counted(names.count, "secret")): \(listed(names)).")
    }
    try await prompting(context()) { try await $0.vault.remove(operand) }
    try Output.success("Removed \(operand.quoted).")
  }

  private func listed(_ names: [String]) -> String { names.joined(separator: ", ").escaped }
}
