import Glibc

StartingState.prepare()
let arguments = (1..<max(Int(CommandLine.argc), 1)).map { index in
  let start = CommandLine.unsafeArgv[index]!
  return Array(UnsafeRawBufferPointer(start: start, count: strlen(start)))
}
exit(Dispatcher.run(arguments))
