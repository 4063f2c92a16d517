import Glibc
import KeyGate
import KeyGateOS
import KeyGateSimulator

do {
  let arguments = try processArguments().map { String(decoding: $0, as: UTF8.self) }
  switch try Invocation(parsing: arguments[...]) {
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
