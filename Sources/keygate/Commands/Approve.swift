import KeyGate
import KeyGateMessages
import KeyGateOS
import KeyGatePrompts

extension Run {
  /// Only a signal ends it.
  func approve() throws -> Never {
    let terminal = try foregroundTerminal()
    guard let listener = try UserSocket.approve().listen() else {
      throw KeyGateError(
        .conflict, "`keygate approve` runs in another terminal already.",
        hint: "Answer there, or end that one with Ctrl-C.")
    }
    CoreDumps.forbidForGood()
    terminal.line("Requests from programs with no terminal will appear here. Ctrl-C ends this.")
    while true {
      waitForInput(on: [listener.socket.raw], for: nil)
      guard let channel = listener.accept() else { continue }
      defer { finish() }
      try ShownRequest(from: channel, on: terminal, signals: holdSignals()).serve()
    }
  }
}
