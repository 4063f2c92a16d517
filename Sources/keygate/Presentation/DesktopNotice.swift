import KeyGate
import KeyGateOS
import KeyGateProcess

enum DesktopNotice {
  /// Best effort. A shell starts `notify-send` and exits, so nothing waits for the desktop and
  /// the gated command inherits no child.
  static func show(_ lines: [String], within limit: WaitLimit) {
    guard ProgramSearch.helper("notify-send") != nil else { return }
    // The body is markup, and notify-send expands backslashes in it.
    let entities: [Unicode.Scalar: String] = ["&": "&amp;", "<": "&lt;", ">": "&gt;", "\\": "\\\\"]
    let body = lines.map(\.trimmed).joined(separator: "\n").unicodeScalars.map {
      entities[$0] ?? String($0)
    }
    let script = #"notify-send "$@" >/dev/null 2>&1 3<&- &"#
    let notice = ["--app-name=KeyGate", "--", "KeyGate asks for your key", body.joined()]
    _ = try? Subprocess(Array("/bin/sh".utf8), ["-c", script, "sh"] + notice).run(within: limit)
  }
}
