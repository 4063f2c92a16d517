import FoundationEssentials
import Glibc
import KeyGate
import KeyGateInventory
import KeyGateOS
import KeyGateProcess
import KeyGateStore

/// How a user's command reaches their keys in root's store: through sudo, or directly for root.
@CommandActor
struct SystemSide {
  private let run: Run
  private let user: String

  init(_ run: Run) throws {
    self.run = run
    guard !run.invocation.has(.system) else {
      user = run.systemUser
      return
    }
    guard geteuid() != 0 || [nil, "root"].contains(variable("SUDO_USER")) else {
      throw KeyGateError(
        .usage, "Under sudo, this would act on root's own keys and secrets, not yours.",
        hint:
          "Run `keygate \(run.invocation.command.rawValue)` as yourself. It calls sudo where it needs to."
      )
    }
    user = Account(id: geteuid())?.name ?? ""
  }

  /// The command's context, knowing the system's keys as they are now.
  func informedContext() async throws -> KeyGateContext {
    var context = try run.context()
    guard SystemKeys.hasStore else { return context }
    guard geteuid() != 0 else {
      // Root's context reads them by itself, but would pass over a failure.
      _ = try SystemKeys(of: Account(inSystemStore: user))
      return context
    }
    if run.invocation.has(.system) { try Account.requireRoot() }
    let output = try Descriptor.inMemory(named: "keygate-system-keys")
    try callSudo(words(.systemKeys, []), output: output)
    lseek(output.raw, 0, SEEK_SET)
    let keys = try JSONDecoder().decode(SystemKeys.self, from: Data(output.readAll(limit: 4 << 20)))
    try await context.updateKeyNotes { $0.note(keys) }
    context.host.systemKeys = keys
    return context
  }

  /// Runs a command of KeyGate's on the system store. It prints its own results and errors.
  func perform(_ command: Command, options: [String] = [], _ operands: [String] = []) async throws {
    var options = options
    if command.entry.options.contains(.timeout) {
      options += run.invocation.values(.timeout).flatMap { [Option.timeout.flag, $0] }
      if run.invocation.has(.wait) { options.append(Option.wait.flag) }
    }
    let words = words(command, options + (operands.isEmpty ? [] : ["--"] + operands))
    guard geteuid() == 0 else { return try callSudo(words, output: nil) }
    let flags = Output.systemFlags.withLock { $0 }
    defer { Output.systemFlags.withLock { $0 = flags } }
    do {
      let ending = try await Dispatcher.perform(
        Run(Invocation(parsing: words.map { Array($0.utf8) })))
      if case .failed = ending { throw Self.unfinished }
    } catch {
      throw KeyGateError(error).forSystemStore()
    }
  }

  /// Gives each key's system credential the name that its owner uses. It needs sudo only if one differs.
  func matchNames(in inventory: KeyInventory) async throws {
    let renames = inventory.provenKeys.compactMap { key in
      key.misnamed.map { "\($0.id)=\(key.name)" }
    }
    guard !renames.isEmpty else { return }
    try await perform(.systemRename, renames)
    _ = try await informedContext()
  }

  /// Runs any program as root, and says whether it succeeded.
  func runAsRoot(_ command: [[UInt8]], output: Descriptor? = nil) throws -> Bool {
    defer { run.finish() }
    guard geteuid() != 0 else { return try runInForeground(command, run.holdSignals()) }
    guard ProgramSearch.helper("sudo") != nil else {
      throw KeyGateError(
        .needsRoot, "This step needs root, and sudo is not installed.",
        hint:
          "As root, run `keygate \(run.invocation.command.rawValue) --system --user \(user.shellQuoted)`."
      )
    }
    // With no terminal, nobody would see what sudo asks for.
    let sudo = run.terminal == nil ? ["sudo", "-n"] : ["sudo"]
    return try runInForeground(
      sudo.map { Array($0.utf8) } + command, output: output, run.holdSignals())
  }

  private static let unfinished = KeyGateError(
    .needsRoot, "The part for sudo, screen lockers and rules did not finish.",
    hint: "Mend what is reported above, and run this again on a terminal.")

  private func words(_ command: Command, _ rest: [String]) -> [String] {
    command.words + ["--system", "--user", user] + rest
  }

  private func callSudo(_ words: [String], output: Descriptor?) throws {
    guard try runAsRoot([programPath()] + words.map { Array($0.utf8) }, output: output) else {
      throw Self.unfinished
    }
  }
}
