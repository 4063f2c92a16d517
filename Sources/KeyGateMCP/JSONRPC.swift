import FoundationEssentials
import Glibc
import KeyGateOS
import KeyGateProcess
import KeyGateProof
import Synchronization

/// One JSON-RPC 2.0 request or notification from an MCP client.
struct RPCMessage {
  /// Nil for a notification, which is never answered.
  let id: JSONValue?
  let method: String
  let parameters: JSONValue?

  /// Nil for a response, since this server asks nothing.
  init?(parsing line: [UInt8]) throws(RPCError) {
    guard let json = try? JSONDecoder().decode(JSONValue.self, from: Data(line)) else {
      throw RPCError(.parseError, "That line is not JSON.")
    }
    if json["method"] == nil, json["result"] != nil || json["error"] != nil { return nil }
    id = json["id"]
    guard id?.isIdentifier != false else {
      throw RPCError(.invalidRequest, "An id is a string or an integer.")
    }
    guard json["jsonrpc"] == .text("2.0"), let method = json["method"]?.text else {
      throw RPCError(.invalidRequest, "Send one JSON-RPC 2.0 object on each line.", id: id)
    }
    self.method = method
    parameters = json["params"]
  }
}

/// A fault in how the client uses the protocol. A rule's refusal is a result, not one of these.
struct RPCError: Error {
  enum Code: Int {
    case parseError = -32700
    case invalidRequest = -32600
    case methodNotFound = -32601
    case invalidParameters = -32602
    case internalError = -32603
    case unsupportedVersion = -32022
  }

  let json: JSONValue
  /// The id of a request that could be read only in part.
  let id: JSONValue?

  init(_ code: Code, _ message: String, data: JSONValue? = nil, id: JSONValue? = nil) {
    var fields = ["code": JSONValue.integer(Int128(code.rawValue)), "message": .text(message)]
    fields["data"] = data
    json = .object(fields)
    self.id = id
  }
}

/// Writes whole messages to stdout, from any thread.
enum RPCOutput {
  private static let turn = Mutex(())

  static func result(_ result: [String: JSONValue], for id: JSONValue) {
    send(["id": id, "result": .object(result)])
  }

  static func error(_ error: RPCError, for id: JSONValue?) {
    send(["id": id ?? .null, "error": error.json])
  }

  static func notify(_ method: String, _ parameters: [String: JSONValue]) {
    send(["method": .text(method), "params": .object(parameters)])
  }

  /// A client that has gone closes stdin too, and that ends the server.
  private static func send(_ fields: [String: JSONValue]) {
    let message = JSONValue.object(fields.merging(["jsonrpc": .text("2.0")]) { $1 })
    guard let line = try? message.json() + [0x0a] else { return }
    turn.withLock { _ in try? line.withUnsafeBytes { try writeAll($0, waitingFor: 1) } }
  }
}

extension JSONValue {
  subscript(key: String) -> JSONValue? { fields?[key] }

  var fields: [String: JSONValue]? {
    guard case .object(let fields) = self else { return nil }
    return fields
  }

  var text: String? {
    guard case .text(let text) = self else { return nil }
    return text
  }

  /// What an id or a progress token may be.
  var isIdentifier: Bool {
    switch self {
    case .text, .integer: true
    default: false
    }
  }
}
