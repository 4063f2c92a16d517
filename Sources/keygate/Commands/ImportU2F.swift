import Glibc
import KeyGate
import KeyGateAdmin
import KeyGateEngine
import KeyGateOS

extension Run {
  func importU2F() throws {
    let gate = try gate()
    guard let account = gate.locations.account ?? Account(id: geteuid()) else {
      throw KeyGateError(
        .notFound, "Your uid has no user name to look for.", hint: "Use `keygate enroll`.")
    }
    let path = invocation.operands.first ?? Self.usualU2FFile(of: account, gate.locations)
    let file = try U2FFile(at: path, for: gate.locations.account, timeout: timeout())
    let entries = file.entries.filter { $0.user == account.name }
    for note in file.notes { Output.note("\(note)") }
    for (user, theirs) in Dictionary(grouping: file.entries, by: \.user).sorted(by: {
      $0.key < $1.key
    })
    where user != account.name {
      Output.note("skipped: \(counted(theirs.count, "key")) of another user, \(user.quoted)")
    }

    let origin = invocation.value(.origin) ?? U2FFile.defaultOrigin
    let request = try request("Import \(counted(entries.count, "key")) from pam_u2f", on: gate)
    let outcomes = try prompting {
      try gate.importU2F(entries, origin: origin, request, with: $0, cancellation: $1)
    }
    for (entry, outcome) in zip(entries, outcomes) {
      switch outcome {
      case .imported(let name, let policy):
        try Output.success(
          "Imported \(name.quoted) from line \(entry.line): \(entry.credential.algorithm), policy \(policy)."
        )
      case .alreadyEnrolled(let name):
        try Output.result("A key on line \(entry.line) is enrolled already, as \(name.quoted).")
      case .invalidPublicKey:
        Output.note("\(U2FFile.Note(line: entry.line, finding: .flawed(.badPublicKey)))")
      }
    }
    guard outcomes.contains(where: { $0 != .invalidPublicKey }) else {
      throw KeyGateError(
        .notFound, "\(path) holds no usable key for \(account.name.quoted).",
        hint:
          "Its lines must start with that name and a colon. For another user, add --system --user NAME."
      )
    }
    if try gate.listKeys().contains(where: { !$0.isProven }) {
      Output.note(
        "note: No key was asked to prove that it holds these credentials, so whoever wrote the file "
          + "chose them. `keygate list` marks each as unproven until its first use.")
    }
    try Output.result(
      "The origin is \(origin.quoted). If pam_u2f's line names another, these keys will not work without that --origin.\n"
        + "Imported keys cannot open secrets. For that, also enrol the key with `keygate enroll`.")
  }

  /// Where pam_u2f looks by default. Root's own environment says nothing about another user.
  private static func usualU2FFile(of account: Account, _ locations: Locations) -> String {
    let folder =
      locations.account == nil
      ? locations.settings.dropLast("/keygate/config".count)
      : "\(account.home ?? "~" + account.name)/.config"
    return "\(folder)/Yubico/u2f_keys"
  }
}
