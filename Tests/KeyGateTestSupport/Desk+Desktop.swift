import Glibc
import KeyGateMessages
import KeyGateOS
import KeyGateWire

// The agent, and the servers of a desktop session.
extension Desk {
  /// The agent's process, found through its socket so that other desks' are left out.
  package var agent: pid_t? { connectToAgent()?.peer }

  package func connectToAgent() -> Channel? {
    let names = namesInFolder(home["run/keygate"]).filter {
      $0.hasPrefix("agent") && $0.hasSuffix(".socket")
    }
    let folder = PrivateFolder(path: home["run/keygate"])
    return names.first.flatMap { UserSocket(named: String($0.dropLast(7)), in: folder).connect() }
  }

  /// Waits for a process to end by itself. Nothing is sent to it meanwhile.
  package func awaitEnd(of process: pid_t?) throws {
    guard let process else { throw RigError(description: "no such process ever ran") }
    try eventually("the end of process \(process)") {
      ProcessStatus(of: process)?.hasEnded != false
    }
  }

  /// Starts a message bus, and returns its process.
  package func startBus(named name: String, as variable: String) throws -> Child {
    environment[variable] = "unix:path=\(home[name])"
    let bus = try launch([
      "dbus-daemon", "--session", "--nofork", "--address=unix:path=\(home[name])",
    ])
    try eventually("the bus: \(bus.err)") { home.has(name) }
    return bus
  }

  /// Starts an X server, and returns its process.
  package func startDisplay() throws -> Child {
    let server = try launch([
      "sh", "-c", "exec Xvfb -displayfd 3 -nolisten tcp -noreset 3>&2 2>/dev/null",
    ])
    try server.awaits("\n")
    environment["DISPLAY"] = ":" + server.err.filter(\.isNumber)
    return server
  }

  /// Starts python-dbusmock's logind, which notes each call in `calls`. Session `own` is this user's,
  /// and `other` is not.
  package func startLogind() throws -> [Child] {
    let servers = [
      try startBus(named: "system-bus", as: "DBUS_SYSTEM_BUS_ADDRESS"),
      try launch(["/usr/bin/python3", "-m", "dbusmock", "--template", "logind", "-l", "calls"]),
    ]
    for (name, user) in [("own", geteuid()), ("other", 4242)] {
      let add = "org.freedesktop.DBus.Mock.AddSession string:\(name) string:seat0 uint32:\(user)"
      try eventually("logind") {
        try shell("\(Self.callLogind) \(add) string:\(name) boolean:true").status == 0
      }
    }
    return servers
  }

  /// A command, up to the path of logind's manager.
  package static let callLogind =
    "dbus-send --system --print-reply --dest=org.freedesktop.login1 /org/freedesktop/login1"
}
