import KeyGate
import KeyGateOS

/// From arguments to an exit status.
@MainActor
enum Dispatcher {
  static func run() -> Never {
    var arguments: [[UInt8]] = []
    do {
      arguments = try processArguments()
      let invocation = try Invocation(parsing: arguments)
      try perform(Run(invocation)).exit(as: invocation.command)
    } catch {
      let error = KeyGateError(error)
      Output.report(error)
      let isExec = arguments.first == Array("exec".utf8)
      Ending.failed(status: isExec ? 125 : error.exitStatus).exit(as: nil)
    }
  }

  private static func perform(_ run: Run) throws -> Ending {
    // A signal that is pending ends the process here, with the key and terminal at rest.
    defer { run.finish() }
    switch run.invocation.command {
    case .unlock: return .permitted(try run.unlock())
    case .secretGet: return .permitted(try run.secretGet())
    case .exec: return try run.exec()
    case .status: return try run.status()
    case .doctor: return try run.doctor()
    case .log: return try run.log()
    case .pamStatus: return try run.pamStatus()
    case .enroll: try run.enroll()
    case .lock: try run.lock()
    case .list: try run.list()
    case .rename: try run.rename()
    case .remove: try run.remove()
    case .reset: try run.reset()
    case .wrap: try run.wrap()
    case .unwrap: try run.unwrap()
    case .secretInit: try run.secretInit()
    case .secretSet: try run.secretSet()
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
    return .done
  }
}
