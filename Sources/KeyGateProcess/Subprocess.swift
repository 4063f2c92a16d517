import CLinux
import Glibc
import KeyGateOS

/// Runs a helper program to its end. What it reads and writes passes through pipes only.
package struct Subprocess {
  /// How the program ended, and what it printed.
  package struct Result {
    package let succeeded: Bool
    package let output: SecretBytes
    /// The start of what it wrote to stderr, safe to print.
    package let complaint: String
  }

  private let arguments: [[UInt8]]
  package var input = SecretBytes()
  /// Gives more input whenever the last has been sent, and nil at the end.
  package var moreInput: () throws -> SecretBytes? = { nil }
  /// Takes the output as it comes, in place of `Result.output`.
  package var onOutput: ((UnsafeRawBufferPointer) throws -> Void)?
  /// About how much output to make room for.
  package var expectedOutput = 0
  /// A file to be `/dev/fd/3`, in place of `sideInput`.
  package var sideFile: Descriptor?
  /// A few kilobytes that the program can read from `/dev/fd/3`.
  package var sideInput = ""
  package var outputLimit = 1 << 20
  /// Whether the timeout starts again each time that the program moves a block of data. That suits
  /// a program whose work grows with its input.
  package var isTimedBySilence = true

  /// Set in its environment, in place of any of these names.
  package var variables: [String: String] = [:]
  /// It stays in this job, so that it can ask the person something on the terminal.
  package var staysInJob = false
  /// It writes to this process's stderr, and so leaves no `complaint`.
  package var sharesErrors = false

  package init(_ path: [UInt8], _ arguments: [String] = []) {
    self.arguments = [path] + arguments.map { Array($0.utf8) }
  }

  /// Throws `ETIMEDOUT` past the timeout and `EFBIG` past the output limit, having killed the
  /// program and its children.
  package func run(within limit: WaitLimit) throws -> Result {
    // Holding the reading end as well spares this process a SIGPIPE.
    let inputReader: Descriptor
    var inputWriter: Descriptor?
    (inputReader, inputWriter) = try Descriptor.pipe()
    defer { withExtendedLifetime(inputReader) {} }
    let child = try start(input: inputReader)
    let output = SecretBytes()
    output.reserve(expectedOutput)
    let errors = SecretBytes()
    var status: Int32 = -1
    do {
      let sinks = [(child.output, output), (child.errors, errors)]
      let deadline = try pump(&inputWriter, into: sinks, within: limit)
      // A program can close its output and stay.
      let rest = WaitLimit(timeout: deadline - .now, cancellation: limit.cancellation)
      guard try rest.retry({ try systemCall { waitpid(child.id, &status, WNOHANG) } != 0 }) else {
        throw SystemError(ETIMEDOUT)
      }
    } catch {
      kill(staysInJob ? child.id : -child.id, SIGKILL)
      _ = try? WaitLimit(timeout: .seconds(1)).retry { waitpid(child.id, &status, WNOHANG) != 0 }
      throw error
    }
    let complaint = errors.unprotectedText.split(separator: "\n").first ?? ""
    return Result(
      succeeded: status == 0, output: output,
      complaint: String(complaint).shortened(to: 200).escaped)
  }

  private func start(
    input: Descriptor
  ) throws -> (id: pid_t, output: Descriptor, errors: Descriptor) {
    let output = try Descriptor.pipe()
    let errors = try Descriptor.pipe()
    let side = try Descriptor.pipe()
    defer { withExtendedLifetime((output, errors, side)) {} }
    try writeAll(sideInput, to: side.writer.raw)

    var spawn = Spawn(arguments[0], arguments: arguments)
    spawn.environment = Self.environment(with: variables)
    spawn.descriptors = [
      input, output.writer, sharesErrors ? nil : errors.writer, sideFile ?? side.reader,
    ]
    spawn.leadsProcessGroup = !staysInJob
    return (try spawn.start(), output.reader, errors.reader)
  }

  /// A helper may be a script that runs others by name, so its PATH is as strict as KeyGate's.
  package static func environment(with variables: [String: String]) -> [SecretBytes] {
    let folders = Array(ProgramSearch.helperFolders.joined(separator: ":".utf8))
    let replaced = (["PATH"] + variables.keys).map { Array("\($0)=".utf8) }
    var entries = byteStrings(in: keygate_environ()).filter { entry in
      !replaced.contains { entry.starts(with: $0) }
    }
    entries += variables.map { Array("\($0)=\($1)".utf8) }
    // An empty PATH would mean the current folder.
    if !folders.isEmpty { entries.append("PATH=".utf8 + folders) }
    return entries.map { SecretBytes($0) }
  }

  /// Feeds and drains the child until it closes its standard output. Returns its deadline.
  private func pump(
    _ writer: inout Descriptor?, into sinks: [(from: Descriptor, to: SecretBytes)],
    within limit: WaitLimit
  ) throws -> ContinuousClock.Instant {
    try systemCall { fcntl(writer!.raw, F_SETFL, O_NONBLOCK) }
    var input = input
    var sent = 0
    var deadline = ContinuousClock.now + limit.timeout
    var polls = (sinks.map(\.from.raw) + [limit.cancellation?.descriptor.raw ?? -1]).map {
      pollfd(fd: $0, events: Int16(POLLIN), revents: 0)
    }
    polls.append(pollfd(fd: writer!.raw, events: Int16(POLLOUT), revents: 0))
    while polls[0].fd >= 0 {
      if sent == input.count, writer != nil, let more = try moreInput() {
        input = more
        sent = 0
      } else if sent == input.count {
        writer = nil
        polls[3].fd = -1
      }
      let wait = Int32(((deadline - .now).seconds * 1000).rounded(.up))
      guard wait > 0, try systemCall({ poll(&polls, 4, wait) }) > 0 else {
        throw SystemError(ETIMEDOUT)
      }
      try limit.cancellation?.check()
      let before = sent + sinks[0].to.count
      if polls[3].revents != 0 {
        sent += input.withUnsafeBytes {
          max(write(polls[3].fd, $0.baseAddress! + sent, $0.count - sent), 0)
        }
      }
      for (index, sink) in sinks.enumerated() where polls[index].revents != 0 {
        if try !sink.to.append(readingFrom: sink.from.raw) { polls[index].fd = -1 }
        guard sink.to.count <= outputLimit else { throw SystemError(EFBIG) }
      }
      // A trickle of output is no progress, or it could hold the wait open for good.
      if isTimedBySilence, sent + sinks[0].to.count >= before + 4096 {
        deadline = .now + limit.timeout
      }
      if let onOutput {
        try sinks[0].to.withUnsafeBytes(onOutput)
        sinks[0].to.removeAll()
      }
    }
    return deadline
  }
}
