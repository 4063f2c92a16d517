import Glibc
import KeyGate
import KeyGateSimulator

do {
  switch try Invocation(parsing: CommandLine.arguments.dropFirst()) {
  case .help: print(help)
  case .version: print("keygate-sim \(keyGateVersion)")
  case .control(let words, let socket): exit(try ControlClient.send(words, to: socket))
  case .run(let options): try Session(options).run()
  }
} catch let error as UsageError {
  complain("\(error.message)\nkeygate-sim: hint: see keygate-sim --help")
  exit(2)
} catch {
  complain("\(error)")
  exit(125)
}
