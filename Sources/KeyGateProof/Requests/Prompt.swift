import KeyGateOS

/// What a person is about to approve. Every text in it is safe to print.
public struct Prompt: Equatable, Sendable {
  /// The action in plain words, such as `Remove the secret "prod/DB"`.
  public let summary: String
  /// The reason that the caller gave.
  public let reason: String?
  /// The command to be run.
  public let command: String?
  /// The secrets whose values will leave the vault.
  public let secrets: [String]
  /// The secrets or keys that will be stored, enrolled or removed.
  public let changes: [String]
  /// The program that asks, such as `bash (pid 412)`.
  public let requester: String
  /// How long the person has to answer.
  public let timeout: Duration

  private let commandLabel: String
  private let changesLabel: String
  /// The lines that are worded already. In a relayed prompt, that is all but the summary.
  package let details: [String]

  /// The same prompt with nothing shortened, and the folder, for a person who is somewhere else.
  package let linesInFull: [String]

  package init(_ request: Request, timeout: Duration) {
    summary = request.summary.escaped
    reason = request.reason?.shortened(to: 200).escaped
    command = request.action.command?.shortened(to: 1000).escaped
    secrets = request.action.releasedSecrets.map(\.escaped)
    changes = request.action.changedNames.map(\.escaped)
    commandLabel = request.action.commandLabel
    changesLabel = request.action.changedNamesLabel
    requester = request.requester.name.escaped
    self.timeout = timeout
    details = request.action.fileVariables?.lines.map(\.escaped) ?? []
    linesInFull = Self.linesInFull(of: request)
  }

  /// A prompt that another process has worded. `lines` are its `linesInFull`.
  package init(relaying lines: [String], requester: String, timeout: Duration) {
    summary = (lines.first ?? "").escaped
    reason = nil
    command = nil
    secrets = []
    changes = []
    commandLabel = ""
    changesLabel = ""
    self.requester = requester.escaped
    self.timeout = timeout
    details = lines.dropFirst().map(\.escaped)
    linesInFull = lines + ["  Caller: \(requester)"]
  }

  /// The prompt as `keygate` shows it: the summary, then one indented line for each detail.
  public var lines: [String] {
    var lines = [summary]
    if let command { lines.append("  \(commandLabel): \(command)") }
    if !secrets.isEmpty { lines.append("  Secrets: \(secrets.joined(separator: ", "))") }
    if !changes.allSatisfy({ summary.contains("\"\($0)\"") }) {
      lines.append("  \(changesLabel): \(changes.joined(separator: ", ").shortened(to: 1000))")
    }
    if let reason { lines.append("  Reason: \(reason)") }
    return lines + details + ["  Asked by: \(requester)"]
  }

  private static func linesInFull(of request: Request) -> [String] {
    let action = request.action
    let labelled: KeyValuePairs = [
      action.commandLabel: action.command ?? "",
      "Secrets": action.releasedSecrets.joined(separator: ", "),
      action.changedNamesLabel: action.changedNames.joined(separator: ", "),
      "Reason": request.reason ?? "",
      "Folder": request.requester.folder.isEmpty ? "" : request.requester.folder.shellQuoted,
      // `keygate approve` sees only the SSH agent.
      "Caller": action.ssh == nil ? "" : request.requester.chain.joined(separator: " < "),
    ]
    return [request.summary] + labelled.filter { !$1.isEmpty }.map { "  \($0): \($1)" }
      + (action.fileVariables?.lines ?? [])
  }
}

extension Action {
  fileprivate var commandLabel: String { envelope == nil ? "Command" : "Claimed command" }

  fileprivate var changedNamesLabel: String {
    [.recoverVault, .changeVaultPolicy].contains(kind) ? "To be dropped" : "Names"
  }
}
