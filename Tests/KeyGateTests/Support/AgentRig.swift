import Glibc
import KeyGateOS
import KeyGateSimulator
import KeyGateTestSupport
import KeyGateWire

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

extension Desk {
  /// The agent's process, found through its socket so that other desks' are left out.
  var agent: pid_t? { connectToAgent()?.peer }

  func connectToAgent() -> Channel? {
    let names = namesInFolder(home["run/keygate"]).filter {
      $0.hasPrefix("agent") && $0.hasSuffix(".socket")
    }
    let folder = PrivateFolder(path: home["run/keygate"])
    return names.first.flatMap { UserSocket(named: String($0.dropLast(7)), in: folder).connect() }
  }

  /// Waits for a process to end by itself. Nothing is sent to it meanwhile.
  func awaitEnd(of process: pid_t?) throws {
    guard let process else { throw RigError(description: "no such process ever ran") }
    try eventually("the end of process \(process)") {
      ProcessStatus(of: process)?.hasEnded != false
    }
  }

  /// Starts a message bus, and returns its process.
  func startBus(named name: String, as variable: String) throws -> Child {
    environment[variable] = "unix:path=\(home[name])"
    let bus = try launch([
      "dbus-daemon", "--session", "--nofork", "--address=unix:path=\(home[name])",
    ])
    try eventually("the bus: \(bus.err)") { home.has(name) }
    return bus
  }

  /// Starts an X server, and returns its process.
  func startDisplay() throws -> Child {
    let server = try launch([
      "sh", "-c", "exec Xvfb -displayfd 3 -nolisten tcp -noreset 3>&2 2>/dev/null",
    ])
    try server.awaits("\n")
    environment["DISPLAY"] = ":" + server.err.filter(\.isNumber)
    return server
  }
}
