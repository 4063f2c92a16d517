import Glibc
import KeyGateOS
import KeyGateProof
import KeyGateRuleClient
import KeyGateRules
import Synchronization

/// An MCP server on stdin and stdout, which offers the caller's rules as tools. It has no rights of
/// its own: each call goes to the rule service like any other.
package final class MCPServer: Sendable {
  private struct Pending {
    let id: JSONValue
    let cancellation: Cancellation
  }

  private static let lineLimit = 1 << 20
  private static let callLimit = 8
  private static let offer: [String: JSONValue] = [
    "capabilities": .object(["tools": .object([:])]),
    "instructions": .text(
      "Each tool runs one fixed command, after the user approves it on a security key. "
        + "If a call is refused, do not retry it: tell the user."),
  ]

  /// How every call asks.
  private let template: RuleCall
  private let information: JSONValue
  /// Fits a failure's advice to the system store.
  private let reword: @Sendable (KeyGateError) -> KeyGateError
  private let hasShakenHands = Atomic(false)
  private let pending = Mutex<[Pending]>([])

  package init(
    _ template: RuleCall, version: String,
    rewording reword: @escaping @Sendable (KeyGateError) -> KeyGateError
  ) {
    self.template = template
    self.reword = reword
    information = .object(["name": .text("keygate"), "version": .text(version)])
  }

  package func serve() throws {
    var line: [UInt8] = []
    var piece = [UInt8](repeating: 0, count: 65536)
    while true {
      waitForInput(on: [0], for: nil)
      let count = try systemCall { read(0, &piece, piece.count) }
      guard count > 0 else { return take(line) }
      let parts = piece[..<count].split(separator: 0x0a, omittingEmptySubsequences: false)
      for (index, part) in parts.enumerated() {
        if line.count <= Self.lineLimit { line += part }
        guard index < parts.count - 1 else { break }
        take(line)
        line = []
      }
    }
  }

  private func take(_ line: [UInt8]) {
    guard !line.allSatisfy(" \t\r".utf8.contains) else { return }
    var id: JSONValue?
    do throws(RPCError) {
      guard line.count <= Self.lineLimit else {
        throw RPCError(.invalidRequest, "A message is at most 1 MiB.")
      }
      guard let message = try RPCMessage(parsing: line) else { return }
      id = message.id
      if let id {
        try answer(message, id: id)
      } else if message.method == "notifications/cancelled" {
        let request = message.parameters?["requestId"]
        pending.withLock { $0.first { $0.id == request }?.cancellation.cancel() }
      }
    } catch { RPCOutput.error(error, for: id ?? error.id) }
  }

  private func answer(_ message: RPCMessage, id: JSONValue) throws(RPCError) {
    guard let method = MCPMethod(rawValue: message.method) else {
      throw RPCError(.methodNotFound, "There is no method \(message.method.quoted).")
    }
    let era = try MCPEra(
      of: method, message.parameters, hasShakenHands: hasShakenHands.load(ordering: .relaxed))
    var result: [String: JSONValue] = [:]
    switch method {
    case .initialize:
      hasShakenHands.store(true, ordering: .relaxed)
      let wanted = message.parameters?["protocolVersion"]?.text
      let versions = MCPEra.handshakeVersions
      result = Self.offer
      result["protocolVersion"] = .text(versions.first { $0 == wanted } ?? versions[0])
      result["serverInfo"] = information
    case .discover:
      result = Self.offer
      result["supportedVersions"] = .array(MCPEra.statelessVersions.map(JSONValue.text))
      result["_meta"] = .object([MCPEra.prefix + "serverInfo": information])
    case .listTools:
      do { result["tools"] = .array(try RuleChannel.list(Cancellation()).rules.map(\.tool)) } catch
      {
        throw RPCError(.internalError, KeyGateError(error).description)
      }
    case .callTool: return try startCall(message.parameters, id: id, era: era)
    case .ping: break
    }
    RPCOutput.result(era.completing(result, isCacheable: method != .ping), for: id)
  }

  /// The call has a thread of its own, so that its cancellation can be read meanwhile.
  private func startCall(_ parameters: JSONValue?, id: JSONValue, era: MCPEra) throws(RPCError) {
    guard let name = parameters?["name"]?.text else {
      throw RPCError(.invalidParameters, "`tools/call` needs the tool's name.")
    }
    let others = pending.withLock { $0.map(\.id) }
    guard !others.contains(id) else { throw RPCError(.invalidRequest, "That id is in use.") }
    guard others.count < Self.callLimit else {
      throw RPCError(.internalError, "\(Self.callLimit) calls are under way. Wait for one to end.")
    }
    do {
      let cancellation = try Cancellation()
      pending.withLock { $0.append(Pending(id: id, cancellation: cancellation)) }
      try WorkerThread { [self] in call(name, parameters, id: id, era: era, cancellation) }.detach()
    } catch {
      pending.withLock { $0.removeAll { $0.id == id } }
      throw RPCError(.internalError, KeyGateError(error).description)
    }
  }

  private func call(
    _ name: String, _ parameters: JSONValue?, id: JSONValue, era: MCPEra,
    _ cancellation: Cancellation
  ) {
    let token = parameters?["_meta"]?["progressToken"].flatMap { $0.isIdentifier ? $0 : nil }
    let tool = ToolCall(progressToken: token, cancellation, rewording: reword)
    var call = template
    call.rule = name
    let result = Result { () throws(RPCError) in
      try tool.result(of: call, arguments: parameters?["arguments"])
    }
    pending.withLock { $0.removeAll { $0.id == id } }
    guard !cancellation.isCancelled else { return }
    switch result {
    case .success(let content): RPCOutput.result(era.completing(content), for: id)
    case .failure(let error): RPCOutput.error(error, for: id)
    }
  }
}
