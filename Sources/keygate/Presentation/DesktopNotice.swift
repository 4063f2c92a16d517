import KeyGate

enum DesktopNotice {
  /// Best effort. A shell starts `notify-send` and exits, so nothing waits for the desktop and
  /// the gated command inherits no child.
  static func show(_ lines: [String], _ cancellation: Cancellation) {
    guard let program = ProgramSearch.unwrapped("notify-send") else { return }
    // The body is markup, and notify-send expands backslashes in it.
    let entities: [Unicode.Scalar: String] = ["&": "&amp;", "<": "&lt;", ">": "&gt;", "\\": "\\\\"]
    let body = lines.map(\.trimmed).joined(separator: "\n").unicodeScalars.map {
      entities[$0] ?? String($0)
    }
    let notify = [program, "--app-name=KeyGate", "--", "KeyGate asks for your key", body.joined()]
    _ = try? Subprocess(["/bin/sh", "-c", #""$@" >/dev/null 2>&1 3<&- &"#, "sh"] + notify)
      .run(cancellation: cancellation)
  }
}
