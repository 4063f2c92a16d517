import CLinux
import Glibc

/// Runs a helper program to its end. What it reads and writes passes through pipes only.
package struct Subprocess {
  package struct Result {
    package let succeeded: Bool
    package let output: SecretBytes
    /// The start of what it wrote to stderr, safe to print.
    package let complaint: String
  }

  private let arguments: [String]
  package var input = SecretBytes()
  /// A few kilobytes that the program can read from `/dev/fd/3`.
  package var sideInput = ""
  package var outputLimit = 1 << 20
  package var deadline: ContinuousClock.Instant?

  /// `arguments` starts with the program's path.
  package init(_ arguments: [String]) { self.arguments = arguments }

  /// Throws `ETIMEDOUT` past the deadline and `EFBIG` past the output limit, having killed it.
  package func run(cancellation: Cancellation) throws -> Result {
    // Holding the reading end as well spares this process a SIGPIPE.
    let inputReader: Descriptor
    var inputWriter: Descriptor?
    (inputReader, inputWriter) = try Descriptor.pipe()
    defer { withExtendedLifetime(inputReader) {} }
    let child = try start(input: inputReader)
    let output = SecretBytes()
    let errors = SecretBytes()
    var status: Int32 = -1
    do {
      try pump(
        &inputWriter, into: [(child.output, output), (child.errors, errors)], cancellation)
    } catch {
      kill(child.id, SIGKILL)
      _ = try? systemCall { waitpid(child.id, &status, 0) }
      throw error
    }
    try systemCall { waitpid(child.id, &status, 0) }
    let complaint = errors.unprotectedText.split(separator: "\n").first ?? ""
    return Result(
      succeeded: status == 0, output: output,
      complaint: String(complaint).shortened(to: 200).escaped)
  }

  private func start(
    input: Descriptor
  ) throws -> (id: pid_t, output: Descriptor, errors: Descriptor) {
    let (output, errors, side) = try (Descriptor.pipe(), Descriptor.pipe(), Descriptor.pipe())
    defer { withExtendedLifetime((output, errors, side)) {} }
    try writeAll(sideInput, to: side.writer.raw)

    var actions = posix_spawn_file_actions_t()
    posix_spawn_file_actions_init(&actions)
    defer { posix_spawn_file_actions_destroy(&actions) }
    for (number, end) in [input, output.writer, errors.writer, side.reader].enumerated() {
      posix_spawn_file_actions_adddup2(&actions, end.raw, Int32(number))
    }
    posix_spawn_file_actions_addclosefrom_np(&actions, 4)

    var attributes = posix_spawnattr_t()
    posix_spawnattr_init(&attributes)
    defer { posix_spawnattr_destroy(&attributes) }
    var noSignals = sigset_t()
    posix_spawnattr_setsigmask(&attributes, &noSignals)
    posix_spawnattr_setflags(&attributes, Int16(POSIX_SPAWN_SETSIGMASK))

    let words = arguments.map { strdup($0) } + [nil]
    defer { for word in words { free(word) } }
    var id = pid_t()
    let failure = posix_spawn(&id, arguments[0], &actions, &attributes, words, keygate_environ())
    guard failure == 0 else { throw SystemError(failure) }
    return (id, output.reader, errors.reader)
  }

  /// Feeds and drains the child until it closes its standard output.
  private func pump(
    _ writer: inout Descriptor?, into sinks: [(from: Descriptor, to: SecretBytes)],
    _ cancellation: Cancellation
  ) throws {
    try systemCall { fcntl(writer!.raw, F_SETFL, O_NONBLOCK) }
    var sent = 0
    var polls = (sinks.map(\.from) + [cancellation.descriptor]).map {
      pollfd(fd: $0.raw, events: Int16(POLLIN), revents: 0)
    }
    polls.append(pollfd(fd: writer!.raw, events: Int16(POLLOUT), revents: 0))
    while polls[0].fd >= 0 {
      if sent == input.count { (writer, polls[3].fd) = (nil, -1) }
      let wait = deadline.map { Int32(max(($0 - .now).seconds, 0) * 1000) } ?? -1
      guard try systemCall({ poll(&polls, 4, wait) }) > 0 else { throw SystemError(ETIMEDOUT) }
      try cancellation.check()
      if polls[3].revents != 0 {
        sent += input.withUnsafeBytes {
          max(write(polls[3].fd, $0.baseAddress! + sent, $0.count - sent), 0)
        }
      }
      for (index, sink) in sinks.enumerated() where polls[index].revents != 0 {
        if try !sink.to.append(readingFrom: sink.from.raw) { polls[index].fd = -1 }
        guard sink.to.count <= outputLimit else { throw SystemError(EFBIG) }
      }
    }
  }
}
