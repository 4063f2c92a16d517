import Glibc

/// How a shell line ended.
struct Outcome {
  /// The exit status, or 128 plus the signal.
  var status: Int32
  var output: String
  /// All that a person could read: the terminal, stderr and stdout.
  var text: String
  var hasRestoredTerminal = true
}

/// A running shell line, in a session of its own, with a terminal or with none.
///
/// `KeyGateTestSupport` has a type like it, but links the whole product, which this test must not.
final class Child {
  let id: pid_t
  private let output: Stream
  private let errors: Stream
  private let terminal: Terminal?
  private var status: Int32?

  init(_ line: String, onTerminal: Bool = false) throws {
    var actions = posix_spawn_file_actions_t()
    posix_spawn_file_actions_init(&actions)
    defer { posix_spawn_file_actions_destroy(&actions) }
    terminal = onTerminal ? try Terminal() : nil
    posix_spawn_file_actions_addopen(&actions, 0, terminal?.path ?? "/dev/null", O_RDWR, 0)
    let outputPipe = try Stream.pipe()
    let errorPipe = try Stream.pipe()
    defer {
      close(outputPipe.writer)
      close(errorPipe.writer)
    }
    output = outputPipe.reader
    errors = errorPipe.reader
    posix_spawn_file_actions_adddup2(&actions, outputPipe.writer, 1)
    posix_spawn_file_actions_adddup2(&actions, onTerminal ? 0 : errorPipe.writer, 2)

    var attributes = posix_spawnattr_t()
    posix_spawnattr_init(&attributes)
    defer { posix_spawnattr_destroy(&attributes) }
    var none = sigset_t()
    var all = sigset_t()
    sigfillset(&all)
    posix_spawnattr_setsigmask(&attributes, &none)
    posix_spawnattr_setsigdefault(&attributes, &all)
    let newSession: Int32 = 0x80
    let flags = newSession | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF
    posix_spawnattr_setflags(&attributes, Int16(flags))

    let words = ["sh", "-c", line].map { (word: String) in strdup(word) } + [nil]
    defer { for word in words { free(word) } }
    var id = pid_t()
    let failure = posix_spawn(&id, "/bin/sh", &actions, &attributes, words, environ)
    guard failure == 0 else { throw RigError("cannot start sh: error \(failure)") }
    self.id = id
  }

  /// Runs a line that needs no person, however long it takes.
  static func run(_ line: String) throws -> Outcome { try Child(line).wait() }

  func wait() -> Outcome {
    while !hasEnded { awaitOutput(milliseconds: 100) }
    return outcome
  }

  var hasEnded: Bool {
    var word = Int32(0)
    if status == nil, waitpid(id, &word, WNOHANG) == id {
      status = word & 0x7f == 0 ? word >> 8 : 128 + word & 0x7f
    }
    return status != nil
  }

  var screen: String { terminal?.screen.text ?? "" }
  var text: String { screen + errors.text + output.text }

  var outcome: Outcome {
    Outcome(
      status: status ?? -1, output: output.text, text: text,
      hasRestoredTerminal: terminal?.isAsFound ?? true)
  }

  /// Returns when there is more to read, or the time is up.
  func awaitOutput(milliseconds: Int32) {
    let streams = [output, errors] + (terminal.map { [$0.screen] } ?? [])
    let open = streams.filter(\.isOpen)
    var waits = open.map { pollfd(fd: $0.descriptor, events: Int16(POLLIN), revents: 0) }
    poll(&waits, nfds_t(waits.count), output.isOpen ? milliseconds : 1)
    for stream in open { stream.drain() }
  }

  func type(_ text: String) {
    if let terminal { _ = write(terminal.screen.descriptor, text, text.utf8.count) }
  }

  func signal(_ number: Int32, toWholeJob: Bool = true) { kill(toWholeJob ? -id : id, number) }
}
