import KeyGate
import KeyGateOS
import KeyGateProcess
import KeyGateStore

/// From arguments to an exit status.
@CommandActor
enum Dispatcher {
  static func run() async -> Never {
    var arguments: [[UInt8]] = []
    do {
      arguments = try processArguments()
      let helper = Command(programName: programName(), arguments: arguments)
      // Docker's own helpers take these for `version`.
      let versionFlags = ["--version", "-v"].map { [Array($0.utf8)] }
      if helper == .credentialDocker, versionFlags.contains(arguments) {
        arguments = [Array("version".utf8)]
      }
      arguments = (helper?.words ?? []).map { Array($0.utf8) } + arguments
      let invocation = try Invocation(parsing: arguments)
      // ssh must get no agent that its caller withheld.
      if invocation.command != .ssh { LoginEnvironment.borrow() }
      try await perform(Run(invocation)).exit(as: invocation.command)
    } catch {
      let error = KeyGateError(error)
      Output.report(error)
      // These end with another program's status, so they keep one for their own failures.
      let ownFailures: [Command: Int32] = [.exec: 125, .run: 125, .ssh: 255]
      let command = arguments.first.flatMap {
        Command(rawValue: String(decoding: $0, as: UTF8.self))
      }
      Ending.failed(status: command.flatMap { ownFailures[$0] } ?? error.exitStatus).exit(as: nil)
    }
  }

  static func perform(_ run: Run) async throws -> Ending {
    // A signal that is pending ends the process here, with the key and terminal at rest.
    defer { run.finish() }
    switch run.invocation.command {
    case .unlock: return .permitted(try await run.unlock())
    case .secretGet: return .permitted(try await run.secretGet())
    case .secretOTP: return .permitted(try await run.secretOTP())
    case .secretExport: return .permitted(try await run.secretExport())
    case .env: return .permitted(try await run.env())
    case .credentialAWS: return .permitted(try await run.credentialAWS())
    case .credentialKubectl: return .permitted(try await run.credentialKubectl())
    case .credentialDocker: return try await run.credentialDocker()
    case .sync: return try await run.sync(with: run.invocation.operands.first)
    case .secretImport: return try await run.secretImport()
    case .exec: return try await run.exec()
    case .run: return try await run.runRule()
    case .ruleCheck: return try await run.ruleCheck()
    case .status: return try await run.status()
    case .doctor: return try await run.doctor()
    case .log: return try await run.log()
    case .pamStatus: return try run.pamStatus()
    case .setup: return try await run.setup()
    case .list: return try await run.list()
    case .lost: return try await run.lost()
    case .systemRemove: return try await run.systemRemove()
    case .ssh: try run.ssh()
    case .sshAgent: return try run.sshAgent()
    case .importSSH: try await run.importSSH()
    case .approve: try run.approve()
    case .ruleDisplay: try run.ruleDisplay()
    case .mcp: try await run.mcp()
    case .pinSet: try await run.pinSet()
    case .pinChange: try await run.pinChange()
    case .pinAlways: try await run.pinAlways()
    case .fingerprintAdd: try await run.fingerprintAdd(named: run.invocation.operands.first)
    case .fingerprintList: try await run.fingerprintList()
    case .fingerprintRemove: try await run.fingerprintRemove()
    case .enroll: try await run.enroll()
    case .lock: try await run.lock()
    case .config: try await run.config()
    case .ageBackup: try await run.ageBackup()
    case .ageRecover: try await run.ageRecover()
    case .systemKeys: try run.systemKeys()
    case .systemRename: try await run.systemRename()
    case .rename: try await run.rename()
    case .remove: try await run.remove()
    case .reset: try await run.reset()
    case .wrap: try await run.wrap()
    case .unwrap: try await run.unwrap()
    case .secretInit: try await run.secretInit()
    case .secretSet: try await run.secretSet()
    case .secretList: try await run.secretList()
    case .secretRemove: try await run.secretRemove()
    case .secretAdopt: try await run.secretAdopt()
    case .secretEdit: try await run.secretEdit()
    case .secretFind: try await run.secretFind()
    case .secretGenerate: try await run.secretGenerate()
    case .secretRename: try await run.secretRename()
    case .secretHistory: try await run.secretHistory()
    case .secretUndo: try await run.secretUndo()
    case .secretPolicy: try await run.secretPolicy()
    case .credentialGit: try await run.credentialGit()
    case .ageRecipient: try await run.ageRecipient()
    case .ageIdentity: try run.ageIdentity()
    case .agePlugin: try await run.agePlugin()
    case .secretAddKey: try await run.secretAddKey()
    case .secretRecover: try await run.secretRecover()
    case .secretNewRecovery: try await run.secretNewRecovery()
    case .pamEnable: try await run.pamEnable()
    case .pamDisable: try run.pamDisable()
    case .pamKeyring: try await run.pamKeyring()
    case .pamReset: try await run.pamReset()
    case .pamUpgrade: try run.pamUpgrade()
    case .importU2F: try await run.importU2F()
    case .completions: try Output.result(Completions.script(for: run.operand))
    case .help: try Output.result(Help.text(for: run.invocation))
    case .version: try Output.result("keygate \(keyGateVersion)")
    }
    return .done
  }
}
