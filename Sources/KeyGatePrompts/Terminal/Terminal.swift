import Glibc
import KeyGateOS
import KeyGateProcess
import KeyGateProof
import Synchronization

/// The controlling terminal. Prompts use it, so that stdin and stdout stay the command's.
// Unchecked because one thread at a time writes and asks. Only `spin` comes from another.
package final class Terminal: @unchecked Sendable {
  private let device: Descriptor
  /// It is ssh's terminal, which may be in raw mode.
  private let isBorrowed: Bool
  private let spinner = Mutex((status: String?.none, frame: 0))
  /// Bounds a write to a terminal that takes no output, as after Ctrl-S.
  package var limit = WaitLimit(timeout: Settings().timeout)

  private static let controlC: UInt8 = 3
  private static let controlZ: UInt8 = 26
  private static let controlBackslash: UInt8 = 28

  package static var isDumb: Bool { variable("TERM") == "dumb" }

  /// With a path, the terminal that an ssh is using. See `SSHSessions`.
  package init?(borrowing path: String? = nil) {
    let flags = O_RDWR | O_CLOEXEC | O_NOCTTY | O_NONBLOCK
    guard let device = try? Descriptor(open(path ?? "/dev/tty", flags)) else { return nil }
    self.device = device
    isBorrowed = path != nil
  }

  /// Whether what is typed is meant for this job. It is not after `&`, or inside `<(...)`.
  package var isInForeground: Bool { isBorrowed || tcgetpgrp(device.raw) == getpgrp() }

  /// It is not while a program reads single keys, as an editor or a pager does.
  package var isInLineMode: Bool {
    var mode = termios()
    tcgetattr(device.raw, &mode)
    return mode.c_lflag & tcflag_t(ICANON) != 0
  }

  /// Whether a program is reading a hidden line, as for a PIN or a password.
  private var showsHiddenPrompt: Bool {
    var mode = termios()
    tcgetattr(device.raw, &mode)
    return mode.c_lflag & tcflag_t(ECHO | ICANON) == tcflag_t(ICANON)
  }

  package static func width(of descriptor: Int32) -> Int? {
    var size = winsize()
    return ioctl(descriptor, UInt(TIOCGWINSZ), &size) == 0 && size.ws_col > 0
      ? Int(size.ws_col) : nil
  }

  package func line(_ text: String, _ tone: Tone? = nil) {
    clearStatus()
    // A server may have left a spinner on the line.
    if isBorrowed { redraw("") }
    write((tone?.paint(text, for: device.raw) ?? text) + "\n")
  }

  /// Draws the eye to a terminal that the person is not looking at.
  package func ring() { write("\u{7}") }

  /// A line in place of another request's spinner. It is left out where it would break a prompt.
  package func aside(_ text: String) {
    clearStatus()
    guard !showsHiddenPrompt else { return }
    if !Self.isDumb { redraw("") }
    line(text)
  }

  /// Shows `text` beside a spinner. A line that wraps cannot be redrawn, so a long one is printed
  /// once with the spinner under it; a countdown falls back to `brief` instead.
  package func showStatus(_ text: String, brief: String? = nil) {
    guard !Self.isDumb else { return line(text) }
    let fits = text.utf8.count + 3 <= Self.width(of: device.raw) ?? 80
    if !fits, brief == nil { line(text) }
    spinner.withLock { $0.status = fits ? text : brief ?? "" }
    spin()
  }

  package func spin() {
    spinner.withLock { spinner in
      guard let status = spinner.status else { return }
      spinner.frame += 1
      let sign = Tone.waiting.paint(["|", "/", "-", "\\"][spinner.frame % 4], for: device.raw)
      redraw("\(sign) \(status)")
    }
  }

  package func clearStatus() {
    spinner.withLock { if $0.status.take() != nil { redraw("") } }
  }

  /// Replaces the cursor's line, unless another program's prompt is on it. It never waits.
  private func redraw(_ text: String) {
    guard !showsHiddenPrompt else { return }
    try? writeAll("\r\(text)\u{1b}[K", to: device.raw)
  }

  /// One typed line, or nil if the time runs out. `hasMore` says that a paste went on past it.
  package func ask(
    _ prompt: String, echo: Bool, by deadline: ContinuousClock.Instant?,
    _ cancellation: Cancellation
  ) throws -> (line: SecretBytes, hasMore: Bool)? {
    clearStatus()
    guard isInForeground else { throw KeyGateError.inBackground }
    var original = termios()
    try systemCall { tcgetattr(device.raw, &original) }
    var mode = original
    mode.c_iflag |= tcflag_t(ICRNL)
    mode.c_lflag =
      (mode.c_lflag | tcflag_t(ICANON | ISIG)) & ~tcflag_t(ECHO | ECHONL)
      | (echo ? tcflag_t(ECHO) : 0)
    if isBorrowed {
      // Ctrl-C and Ctrl-Z then end the line and not ssh.
      mode.c_lflag = mode.c_lflag & ~tcflag_t(ISIG) | tcflag_t(IEXTEN)
      withUnsafeMutableBytes(of: &mode.c_cc) { characters in
        characters[Int(VEOL)] = Self.controlC
        characters[Int(VEOL2)] = Self.controlZ
      }
    }
    // Flushing keeps type-ahead from becoming a PIN, and half a PIN from reaching the shell.
    try systemCall { tcsetattr(device.raw, TCSAFLUSH, &mode) }
    let line = SecretBytes()
    var isEntered = false
    defer {
      // An ssh that has ended meanwhile has restored the terminal, and `original` is its raw mode.
      var now = termios()
      tcgetattr(device.raw, &now)
      if !isBorrowed || now.c_lflag == mode.c_lflag { tcsetattr(device.raw, TCSAFLUSH, &original) }
      if !echo || !isEntered { write("\n") }
    }
    write(prompt)
    while line.last != 0x0a {
      guard try awaitInput(by: deadline, cancellation) else { return nil }
      guard (try? line.append(readingFrom: device.raw)) == true,
        ![Self.controlC, Self.controlZ, Self.controlBackslash].contains(where: line.contains)
      else { throw KeyGateError.cancelled }
    }
    isEntered = true
    line.removeLineEnding()
    // Only outside line mode does the rest of a paste show, when it has no newline of its own.
    mode.c_lflag &= ~tcflag_t(ICANON)
    tcsetattr(device.raw, TCSANOW, &mode)
    return (line, !waitForInput(on: [device.raw], for: .milliseconds(10)).isEmpty)
  }

  /// Whether the person types "yes".
  package func confirm(
    _ question: String, by deadline: ContinuousClock.Instant?,
    _ cancellation: Cancellation
  ) throws -> Bool {
    line(question, .waiting)
    let answer = try ask("Type \"yes\" to go on: ", echo: true, by: deadline, cancellation)
    return answer?.line.unprotectedText.trimmed.lowercased() == "yes"
  }

  /// The shell can hand the terminal to another job at any moment, and tells nobody.
  private func awaitInput(by deadline: ContinuousClock.Instant?, _ cancellation: Cancellation)
    throws -> Bool
  {
    while deadline.map({ .now < $0 }) ?? true {
      let isReady = try cancellation.wait(for: device.raw, until: .now + .milliseconds(100))
      guard isInForeground else { throw KeyGateError.inBackground }
      if isReady { return true }
    }
    return false
  }

  private func write(_ text: String) {
    let text = isBorrowed ? text.replacing("\n", with: "\r\n") : text
    // One full wait is enough to know that the terminal takes nothing.
    do { try limit.write(text, to: device.raw) } catch { limit = WaitLimit(timeout: .zero) }
  }
}

extension KeyGateError {
  package static var inBackground: Self {
    // Some sudos never give their terminal to a command in a pipeline.
    let advice =
      variable("SUDO_USER") == nil
      ? "Run it without `&` or `<(...)`: a pipe and `$(...)` both work. "
        + "For a PIN, you can also set KEYGATE_ASKPASS."
      : "Run it without `&`, and put any pipe inside sudo, as in `sudo sh -c 'cat FILE | keygate ...'`."
    return Self(
      .pinUnavailable, "This needs typed input, but it is not the terminal's foreground job.",
      hint: advice)
  }
}
