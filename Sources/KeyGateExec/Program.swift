import CLinux
import Glibc
import KeyGateAgent
import KeyGateOS
import KeyGateProcess
import KeyGateProof
import KeyGateWrappers

/// The command that `exec` runs: found before the key is asked, and unchanged when it starts.
package struct Program {
  /// Why it cannot be run, with env(1)'s status for that.
  package struct Failure: Error {
    package let status: Int32
    package let error: KeyGateError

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
  /// The wrapper that this stands behind, if it would gate this call or give it secrets.
  package let wrapper: Wrapper?
  /// Whether that wrapper wants this call approved for its own sake.
  package let isGuarded: Bool

  /// A wrapper gives way to its real program. `wrapper` is the path of one that was called as
  /// `arguments[0]`.
  package init(_ arguments: [[UInt8]], via wrapper: String?) throws {
    let named = wrapper.map { Array(($0.contains("/") ? $0 : "./" + $0).utf8) } ?? arguments[0]
    let found: [UInt8]
    do { found = try ProgramSearch.resolve(named) } catch { throw Failure(named, error) }
    wrappedCall = try Self.wrappedCall(of: found, arguments, isExpected: wrapper != nil)
    let standIn = wrappedCall?.wrapper
    let isAlwaysCalled = standIn?.givesSecretsAlways == true
    let isGated =
      standIn?.rule(gating: Array(arguments.dropFirst())) != nil
      || (wrapper != nil && !isAlwaysCalled)
    self.wrapper = isGated || isAlwaysCalled ? standIn : nil
    isGuarded = isGated && standIn?.hasGuard == true
    path = wrappedCall?.program ?? found
    self.arguments = wrappedCall?.arguments ?? arguments
    stamp = Self.stamp(of: path)
    // The kernel would look for it only after the touch is spent.
    let file = try? Descriptor(open(path.cString, O_RDONLY | O_CLOEXEC))
    if let interpreter = file?.interpreterLine.first, access(interpreter.cString, F_OK) != 0 {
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
  package var spelling: String {
    let folder = path.first == UInt8(ascii: "/") ? [] : workingFolder() + "/".utf8
    let file = folder + path.dropFirst(path.starts(with: "./".utf8) ? 2 : 0)
    // Some programs act by the name that they are called by, so an odd one is shown.
    let names = [path, arguments[0]].map { $0.split(separator: UInt8(ascii: "/")).last }
    let renaming = names[0] == names[1] ? [] : ["exec", "-a", arguments[0].shellQuoted]
    return (renaming + ([file] + arguments.dropFirst()).map(\.shellQuoted)).joined(separator: " ")
  }

  package func replaceThisProcess(with permit: Permit, in environment: CommandEnvironment) throws
    -> Never
  {
    try checkIsUnchanged()
    wrappedCall?.handOver(to: getpid(), with: permit)
    StartingState.restore()
    // The path holds a slash, so nothing is searched; a script with no #! goes to the shell.
    withCStrings(arguments) { words in
      withCStrings(secret: environment.entries) { entries in
        // Last, since making the entries turns core dumps off.
        CoreDumps.restoreForExec()
        _ = execvpe(path.cString, words, entries)
      }
    }
    throw Failure(arguments[0], SystemError())
  }

  /// Starts it as a child that cannot outlive this process. `streams` replace its stdout and stderr.
  func startChild(
    with permit: Permit, in environment: CommandEnvironment,
    streams: (output: Descriptor?, errors: Descriptor?), behind signals: SignalRelay
  ) throws -> pid_t {
    try checkIsUnchanged()
    var spawn = StartingState.spawn(path, arguments: arguments, behind: signals)
    spawn.environment = environment.entries
    spawn.descriptors = [nil, streams.output, streams.errors]
    do {
      return try spawn.start { wrappedCall?.handOver(to: $0, with: permit) }
    } catch let error as SystemError { throw Failure(arguments[0], error) }
  }

  private func checkIsUnchanged() throws {
    guard Self.stamp(of: path) == stamp else {
      throw KeyGateError(
        .conflict, "The program changed while you were being asked, so it was not run.",
        hint: "If that was an upgrade, run the command again.")
    }
  }

  private static func stamp(of path: [UInt8]) -> [Int] {
    var status = stat()
    stat(path.cString, &status)
    return fileStamp(from: status)
  }
}
