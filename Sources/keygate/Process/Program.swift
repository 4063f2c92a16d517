import CLinux
import Glibc
import KeyGate
import KeyGateEngine
import KeyGateOS
import KeyGateProcess
import KeyGateWrappers

/// The command that `exec` runs: found before the key is asked, and unchanged when it starts.
struct Program {
  /// Why it cannot be run, with env(1)'s status for that.
  struct Failure: Error {
    let status: Int32
    let error: KeyGateError

    fileprivate init(_ name: [UInt8], _ cause: SystemError) {
      let name = String(decoding: name, as: UTF8.self).quoted
      switch cause.code {
      case ENOENT:
        status = 127
        error = KeyGateError(
          .notFound, "\(name) was not found.",
          hint: "Check its spelling, your PATH, and any #! line.")
      case E2BIG:
        status = 125
        error = KeyGateError(
          .limitExceeded, "The secrets and arguments are too large for \(name).",
          hint: "Pass fewer.")
      default:
        status = 126
        error = KeyGateError(
          .invalidInput, "\(name) cannot be run: \(cause.text).",
          hint: "Check that it is an executable file.")
      }
    }
  }

  private let path: [UInt8]
  private let arguments: [[UInt8]]
  private let stamp: [Int]
  private let wrappedCall: WrappedCall?
  /// The wrapper that this stands behind, if it would gate this call.
  let gatingWrapper: Wrapper?

  /// A wrapper gives way to its real program. `wrapper` is the path of one that was called as
  /// `arguments[0]`.
  init(_ arguments: [[UInt8]], via wrapper: String?) throws {
    let named = wrapper.map { Array(($0.contains("/") ? $0 : "./" + $0).utf8) } ?? arguments[0]
    let found: [UInt8]
    do { found = try ProgramSearch.resolve(named) } catch { throw Failure(named, error) }
    wrappedCall = try Self.wrappedCall(of: found, arguments, isExpected: wrapper != nil)
    let isGated =
      wrapper != nil || wrappedCall?.wrapper.rule(gating: Array(arguments.dropFirst())) != nil
    gatingWrapper = isGated ? wrappedCall?.wrapper : nil
    path = wrappedCall?.program ?? found
    self.arguments = wrappedCall?.arguments ?? arguments
    stamp = Self.stamp(of: path)
    if let interpreter = Self.interpreter(of: path), access(interpreter.cString, F_OK) != 0 {
      throw Failure(interpreter, SystemError())
    }
  }

  private static func wrappedCall(of found: [UInt8], _ arguments: [[UInt8]], isExpected: Bool)
    throws
    -> WrappedCall?
  {
    let file = isExpected ? found : WrappedCall.wrapperFile(for: arguments[0], foundAt: found)
    guard let file, let wrapper = try WrappedCall.wrapper(at: file) else {
      guard isExpected else { return nil }
      throw KeyGateError(
        .invalidInput, "\(found.shellQuoted) is not a wrapper.", hint: "Leave --via out.")
    }
    do { return try WrappedCall(of: wrapper, at: file, arguments: arguments) } catch {
      throw Failure(Array(wrapper.name.utf8), SystemError(ENOENT))
    }
  }

  /// As a shell would spell it, with the file that will run.
  var spelling: String {
    let folder = path.first == UInt8(ascii: "/") ? [] : workingFolder() + "/".utf8
    let file = folder + path.dropFirst(path.starts(with: "./".utf8) ? 2 : 0)
    // Some programs act by the name that they are called by, so an odd one is shown.
    let names = [path, arguments[0]].map { $0.split(separator: UInt8(ascii: "/")).last }
    let renaming = names[0] == names[1] ? [] : ["exec", "-a", arguments[0].shellQuoted]
    return (renaming + ([file] + arguments.dropFirst()).map(\.shellQuoted)).joined(separator: " ")
  }

  @CommandActor
  func replaceThisProcess(with permit: Permit, in environment: CommandEnvironment) throws -> Never {
    try checkIsUnchanged()
    wrappedCall?.handOver(to: getpid(), with: permit)
    StartingState.restore()
    // The path holds a slash, so nothing is searched; a script with no #! goes to the shell.
    withCStrings(arguments) { words in
      environment.withEntries { entries in
        // Last, since making the entries turns core dumps off.
        CoreDumps.restoreForExec()
        _ = execvpe(path.cString, words, entries)
      }
    }
    throw Failure(arguments[0], SystemError())
  }

  /// Starts it as a child that cannot outlive this process. `streams` replace its stdout and stderr.
  @CommandActor
  func startChild(
    with permit: Permit, in environment: CommandEnvironment,
    streams: (output: Descriptor?, errors: Descriptor?), mask: sigset_t
  ) throws -> pid_t {
    try checkIsUnchanged()
    var gate = try Descriptor.pipe() as (reader: Descriptor, writer: Descriptor?)
    var failure = try Descriptor.pipe() as (reader: Descriptor, writer: Descriptor?)
    var start = keygate_start_options(
      output: streams.output?.raw ?? -1, errors: streams.errors?.raw ?? -1,
      gate_reader: gate.reader.raw, gate_writer: gate.writer?.raw ?? -1,
      failure: failure.writer?.raw ?? -1, mask: mask,
      child_action: StartingState.startingChildAction, core_limit: CoreDumps.startingLimit)
    let child = try withCStrings(arguments) { words in
      try environment.withEntries { entries in
        try systemCall { keygate_start(path.cString, words, entries, &start) }
      }
    }
    wrappedCall?.handOver(to: child, with: permit)
    withExtendedLifetime((streams, gate, failure)) {}
    gate.writer = nil
    failure.writer = nil
    var cause: Int32 = 0
    guard try systemCall({ read(failure.reader.raw, &cause, 4) }) == 0 else {
      throw Failure(arguments[0], SystemError(cause))
    }
    return child
  }

  private func checkIsUnchanged() throws {
    guard Self.stamp(of: path) == stamp else {
      throw KeyGateError(
        .conflict, "The program changed while you were being asked, so it was not run.",
        hint: "If that was an upgrade, run the command again.")
    }

  }

  /// What a script's `#!` line names, which the kernel looks for only after the touch is spent.
  private static func interpreter(of path: [UInt8]) -> [UInt8]? {
    var head = [UInt8](repeating: 0, count: 256)
    guard let file = try? Descriptor(open(path.cString, O_RDONLY | O_CLOEXEC)),
      read(file.raw, &head, head.count) > 2, head.starts(with: "#!".utf8)
    else { return nil }
    let line = head.dropFirst(2).prefix { $0 != 0x0a && $0 != 0 }
    return line.split(whereSeparator: " \t".utf8.contains).first.map(Array.init)
  }

  private static func stamp(of path: [UInt8]) -> [Int] {
    var status = stat()
    stat(path.cString, &status)
    return fileStamp(from: status)
  }
}
