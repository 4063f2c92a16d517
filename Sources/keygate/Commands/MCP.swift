import Glibc
import KeyGate
import KeyGateMCP
import KeyGateOS

extension Run {
  /// `keygate mcp`. It serves until its stdin ends, and the commands that it began end with it.
  func mcp() async throws {
    var template = try await ruleCall("", values: [])
    // Agents call several tools at once.
    template.queues = true
    _ = try HeldSignals([SIGPIPE])
    if isatty(0) == 1 {
      Output.note("This is an MCP server, for a coding agent to start. Ctrl-D ends it.")
    }
    try MCPServer(template, version: keyGateVersion, rewording: { $0.forSystemStore() }).serve()
  }
}
