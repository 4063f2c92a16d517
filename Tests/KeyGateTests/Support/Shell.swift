import KeyGateSimulator
import KeyGateTestSupport

/// A shell that stays, on a terminal of its own.
struct Shell {
  let child: Child
  private let key: VirtualKey

  init(at desk: Desk, with key: VirtualKey) throws {
    child = try desk.launch(["sh"], columns: 200)
    self.key = key
  }

  /// Runs a command, which must succeed and print `text`. Returns the touches that it took.
  @discardableResult
  func touches(_ command: String, printing text: String = "") throws -> Int {
    key.clearRecord()
    try child.type("{ \(command); } >/dev/tty 2>&1; echo ended $? >/dev/tty\n")
    if !text.isEmpty { try child.awaits(text) }
    try child.awaits("ended 0")
    return key.touchCount
  }
}
