import KeyGate

/// From arguments to an exit status.
@MainActor
enum Dispatcher {
  static func run() -> Int32 {
    var arguments: [[UInt8]] = []
    do {
      arguments = try processArguments()
      let run = Run(try Invocation(parsing: arguments))
      // A signal that is pending ends the process here, with the key and terminal at rest.
      defer { run.finish() }
      return try perform(run)
    } catch {
      let error = KeyGateError(error)
      Output.report(error)
      return arguments.first == Array("exec".utf8) ? 125 : error.exitStatus
    }
  }

  private static func perform(_ run: Run) throws -> Int32 {
    switch run.invocation.command {
    case .exec: return try run.exec()
    case .status: return try run.status()
    case .doctor: return try run.doctor()
    case .log: return try run.log()
    case .pamStatus: return try run.pamStatus()
    case .enroll: try run.enroll()
    case .unlock: try run.unlock()
    case .lock: try run.lock()
    case .list: try run.list()
    case .rename: try run.rename()
    case .remove: try run.remove()
    case .reset: try run.reset()
    case .wrap: try run.wrap()
    case .unwrap: try run.unwrap()
    case .secretInit: try run.secretInit()
    case .secretSet: try run.secretSet()
    case .secretGet: try run.secretGet()
    case .secretList: try run.secretList()
    case .secretRemove: try run.secretRemove()
    case .secretImport: try run.secretImport()
    case .secretAddKey: try run.secretAddKey()
    case .secretRecover: try run.secretRecover()
    case .secretNewRecovery: try run.secretNewRecovery()
    case .pamEnable: try run.pamEnable()
    case .pamDisable: try run.pamDisable()
    case .pamReset: try run.pamReset()
    case .importU2F: try run.importU2F()
    case .completions: try Output.result(Completions.script(for: run.operand))
    case .help: try Output.result(Help.text(for: run.invocation))
    case .version: try Output.result("keygate \(keyGateVersion)")
    }
    return 0
  }
}
