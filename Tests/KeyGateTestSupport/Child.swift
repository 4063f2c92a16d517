import CLinux
import CSpawn
import FoundationEssentials
import Glibc
import KeyGate
import KeyGateOS
import KeyGateProcess

/// A step of a test's set-up went wrong.
package struct RigError: Error, CustomStringConvertible {
  package let description: String

  package init(description: String) { self.description = description }
}

/// Polls until `condition` holds. The limit only stops a broken test from hanging.
package func eventually(_ what: @autoclosure () -> String, _ condition: () throws -> Bool) throws {
  let deadline = ContinuousClock.now + .seconds(60)
  while try !condition() {
    guard .now < deadline else { throw RigError(description: "never happened: \(what())") }
    usleep(250)
  }
}

/// How a program ended.
package struct Outcome: CustomStringConvertible {
  /// The exit status, or minus the signal.
  package let status: Int32
  package let bytes: [UInt8]
  package let err: String
  package let screen: String
  package let usage: rusage

  package var out: String { String(decoding: bytes, as: UTF8.self) }
  package var description: String {
    "status \(status)\nstdout: \(out)\nstderr: \(err)\nscreen: \(screen)"
  }

  /// For set-up steps and benchmarks: any other status throws.
  @discardableResult
  package func require(_ expected: Int32 = 0) throws -> Outcome {
    guard status == expected else { throw RigError(description: description) }
    return self
  }
}

/// A running program in a session of its own, with a terminal or with none.
package final class Child {
  package let id: pid_t
  private let files: String
  private let terminal: (master: Descriptor, slave: Descriptor)?
  private var shown: [UInt8] = []
  /// How much of the screen has been awaited.
  private(set) var seen = 0
  private var outcome: Outcome?

  /// `files` is a path prefix for its standard streams. `columns` asks for a terminal, which is
  /// then its stdin too unless there is `input`.
  package init(
    _ arguments: [[UInt8]], environment: [String: String], folder: String, files: String,
    input: [UInt8]?, columns: UInt16?
  ) throws {
    self.files = files
    var actions = posix_spawn_file_actions_t()
    posix_spawn_file_actions_init(&actions)
    defer { posix_spawn_file_actions_destroy(&actions) }
    terminal = try columns.map { columns in
      let master = try Descriptor(open("/dev/ptmx", O_RDWR | O_CLOEXEC | O_NOCTTY | O_NONBLOCK))
      var unlocked = Int32(0)
      var number = Int32(0)
      var size = winsize(ws_row: 24, ws_col: columns, ws_xpixel: 0, ws_ypixel: 0)
      let unlock: UInt = 0x4004_5431
      let getNumber: UInt = 0x8004_5430
      _ = (ioctl(master.raw, unlock, &unlocked), ioctl(master.raw, getNumber, &number))
      _ = ioctl(master.raw, UInt(TIOCSWINSZ), &size)
      posix_spawn_file_actions_addopen(&actions, 0, "/dev/pts/\(number)", O_RDWR, 0)
      return (master, try Descriptor(open("/dev/pts/\(number)", O_RDWR | O_CLOEXEC | O_NOCTTY)))
    }
    if input != nil || terminal == nil {
      try Data(input ?? []).write(to: URL(filePath: files + ".in"))
      posix_spawn_file_actions_addopen(&actions, 0, files + ".in", O_RDONLY, 0)
    }
    posix_spawn_file_actions_addopen(&actions, 1, files + ".out", O_WRONLY | O_CREAT, 0o600)
    posix_spawn_file_actions_addopen(&actions, 2, files + ".err", O_WRONLY | O_CREAT, 0o600)
    posix_spawn_file_actions_addclosefrom_np(&actions, 3)
    posix_spawn_file_actions_addchdir_np(&actions, folder)

    var attributes = posix_spawnattr_t()
    posix_spawnattr_init(&attributes)
    defer { posix_spawnattr_destroy(&attributes) }
    var none = sigset_t()
    var all = sigset_t()
    sigfillset(&all)
    posix_spawnattr_setsigmask(&attributes, &none)
    posix_spawnattr_setsigdefault(&attributes, &all)
    let newSession: Int32 = 0x80
    posix_spawnattr_setflags(
      &attributes, Int16(newSession | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF))

    let words = arguments.map { strdup($0.cString) } + [nil]
    let variables = environment.sorted(by: <).map { strdup("\($0)=\($1)") } + [nil]
    defer { for text in words + variables { free(text) } }
    var id = pid_t()
    let failure = posix_spawnp(&id, words[0]!, &actions, &attributes, words, variables)
    guard failure == 0 else { throw SystemError(failure) }
    self.id = id
  }

  deinit {
    guard outcome == nil else { return }
    kill(-id, SIGKILL)
    waitpid(id, nil, 0)
  }

  package var err: String { String(decoding: contents(".err"), as: UTF8.self) }

  /// All that the terminal has been sent.
  package var screen: String {
    var chunk = [UInt8](repeating: 0, count: 4096)
    while let terminal, case let count = read(terminal.master.raw, &chunk, chunk.count), count > 0 {
      shown += chunk[..<count]
    }
    return String(decoding: shown, as: UTF8.self)
  }

  package var echoes: Bool {
    var mode = termios()
    tcgetattr(terminal!.slave.raw, &mode)
    return mode.c_lflag & tcflag_t(ECHO) != 0
  }

  /// Waits for `text` on the terminal, or on stderr if there is none, after what was last awaited.
  @discardableResult
  package func awaits(_ text: String) throws -> Child {
    try eventually("\(text) in: \(screen)\(err)") {
      let bytes = Array((terminal == nil ? err : screen).utf8).dropFirst(seen)
      guard let found = bytes.firstRange(of: Array(text.utf8)) else { return false }
      seen = found.upperBound
      return true
    }
    return self
  }

  @discardableResult
  package func type(_ text: String) throws -> Child {
    try writeAll(text, to: terminal!.master.raw)
    return self
  }

  package func signal(_ number: Int32) { kill(id, number) }

  /// Whether `wait` would return at once.
  package var hasEnded: Bool { outcome != nil || ProcessStatus(of: id)?.hasEnded != false }

  @discardableResult
  package func wait() throws -> Outcome {
    if let outcome { return outcome }
    var status = Int32(0)
    var usage = rusage()
    try eventually("the end of the program: \(screen)\(err)") {
      _ = screen
      return wait4(id, &status, WNOHANG, &usage) == id
    }
    let ended = Outcome(
      status: status & 0x7f == 0 ? status >> 8 : -(status & 0x7f), bytes: contents(".out"),
      err: err,
      screen: screen, usage: usage)
    outcome = ended
    for suffix in [".in", ".out", ".err"] { unlink(files + suffix) }
    return ended
  }

  private func contents(_ suffix: String) -> [UInt8] {
    Array(FileManager.default.contents(atPath: files + suffix) ?? Data())
  }
}
