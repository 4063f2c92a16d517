import Glibc
import KeyGateSimulator
import KeyGateTestSupport
import Testing

@Suite(.timeLimited, .needsDesk, .needsRoot, .needs("age")) struct MCPTests {
  let machine: RuleMachine
  var key: VirtualKey { machine.key }

  init() throws {
    machine = try RuleMachine()
    try machine.allow(
      "deploy", script: #"echo "$1 $2 $TOKEN""#, arguments: "{stage} {tag}",
      "description = Ship it",
      "argument stage = staging|production", #"argument tag = v[[:digit:]]+\.[0-9]+"#)
    try machine.allow("stay", script: "exec sleep 600")
  }

  /// A server that has shaken hands. Its replies go to stderr, to be awaited.
  private func startServer() throws -> Child {
    let server = try machine.start("mkfifo in; echo ready >&2; exec keygate mcp <>in >&2").awaits(
      "ready")
    try send(#""id":0,"method":"initialize","params":{"protocolVersion":"2025-06-18"}"#)
    return try server.awaits(#""protocolVersion":"2025-06-18""#)
  }

  private func send(_ fields: String) throws {
    try machine.run("cat >in", input: #"{"jsonrpc":"2.0",\#(fields)}"# + "\n").ends(0)
  }

  private func call(_ id: Int, _ name: String, _ arguments: String = "") throws {
    try send(
      #""id":\#(id),"method":"tools/call","params":{"name":"\#(name)","arguments":{\#(arguments)},"_meta":{"progressToken":"p"}}"#
    )
  }

  @Test(
    .needsMCPClient,
    arguments: [("legacy", "2025-11-25"), ("auto", "2026-07-28"), ("2026-07-28", "2026-07-28")])
  func theOfficialClientListsCallsAndCancels(mode: String, version: String) throws {
    let client = try machine.desk.launch(
      [
        "\(repository)/.build/mcp/bin/python",
        "\(repository)/Tests/KeyGateTests/Fixtures/mcp_client.py", mode,
      ]
        + machine.prefix(for: "alice") + ["keygate", "mcp"])
    try client.awaits("version \(version)").awaits("tool deploy 'Ship it")
      .awaits(#""enum": ["staging", "production"]"#).awaits(#""pattern": "^(?:v[0-9]+\\.[0-9]+)$""#)
      .awaits("progress Touch your security key.").awaits("result False").awaits(
        "staging v1.4 <concealed>"
      )
      .awaits("result True").awaits("Do not retry").awaits("cancelled")
    try machine.awaitRest()
    #expect(key.touchCount == 2)
  }

  @Test func aCallThatIsCancelledWhileTheKeyBlinksIsNeverAnswered() throws {
    key.configuration.touch = .manual
    let server = try startServer()
    try call(7, "stay")
    // The second one is the heartbeat.
    try server.awaits("Touch your security key.").awaits("Touch your security key.")
    try send(#""method":"notifications/cancelled","params":{"requestId":7}"#)
    try key.awaitCancel()
    try send(#""id":8,"method":"ping""#)
    #expect(try !server.awaits(#""id":8"#).err.contains(#""id":7"#))
  }

  @Test func aRefusalTellsTheModelToStop() throws {
    key.configuration.touch = .decline
    let server = try startServer()
    try call(1, "stay")
    try server.awaits("Refused, and nothing ran.").awaits("Do not retry").awaits(#""isError":true"#)
    try call(2, "deploy", #""stage":"staging""#)
    try server.awaits("tag is missing").awaits(#""isError":true"#)
    try call(3, "absent")
    try server.awaits("-32602")
  }

  @Test func longOutputKeepsItsStartAndItsEnd() throws {
    try machine.allow("count", script: "seq 1000000; echo bad >&2; exit 2")
    let server = try startServer()
    try call(1, "count")
    try server.awaits("exit status 2").awaits(#"1\n2\n"#).awaits("bytes left out").awaits("1000000")
      .awaits("bad").awaits(#""isError":true"#)
    #expect(server.err.utf8.count < 24 << 10)
  }

  @Test func eachFaultOfTheProtocolHasItsCodeAndTheServerGoesOn() throws {
    let meta = { (version: String) in
      #""params":{"_meta":{"io.modelcontextprotocol/protocolVersion":"\#(version)","io.modelcontextprotocol/clientCapabilities":{}}}"#
    }
    let exchanges = [
      ("not json", "-32700"), ("[]", "-32600"), (String(repeating: "x", count: 2 << 20), "1 MiB"),
      (#"{"jsonrpc":"2.0","id":null,"method":"ping"}"#, "-32600"),
      (#"{"jsonrpc":"2.0","id":1,"method":"resources/list"}"#, "-32601"),
      (#"{"jsonrpc":"2.0","id":2,"method":"tools/list"}"#, "-32602"),
      (#"{"jsonrpc":"2.0","id":3,"method":"tools/list",\#(meta("2099-01-01"))}"#, "-32022"),
      (
        #"{"jsonrpc":"2.0","id":"a","method":"server/discover",\#(meta("2026-07-28"))}"#,
        "supportedVersions"
      ),
    ]
    let input =
      exchanges.map { $0.0 + "\r\n\n" }.joined() + #"{"jsonrpc":"2.0","method":"unknown"}"#
    let replies = try machine.run("keygate mcp", input: input).ends(0).out.split(separator: "\n")
    #expect(replies.count == exchanges.count)
    for (reply, exchange) in zip(replies, exchanges) { #expect(reply.contains(exchange.1)) }
  }

  @Test func aClientThatLeavesEndsItsCommand() throws {
    let server = try startServer()
    try call(1, "stay")
    try server.awaits("The command is running.").signal(SIGKILL)
    try machine.awaitRest()
  }
}
