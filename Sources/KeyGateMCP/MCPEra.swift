import KeyGateProof

/// The requests that the server answers.
enum MCPMethod: String {
  case initialize, ping
  case discover = "server/discover"
  case listTools = "tools/list"
  case callTool = "tools/call"
}

/// MCP's two ways to agree on a version. Each request shows which one its client uses.
enum MCPEra {
  /// The client began with `initialize`.
  case handshake
  /// Each request names its version.
  case stateless

  /// The newest comes first in each.
  static let handshakeVersions = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"]
  static let statelessVersions = ["2026-07-28"]
  static let prefix = "io.modelcontextprotocol/"

  init(of method: MCPMethod, _ parameters: JSONValue?, hasShakenHands: Bool) throws(RPCError) {
    let meta = parameters?["_meta"]
    let version = meta?[Self.prefix + "protocolVersion"]?.text
    let isOfHandshake = hasShakenHands || method == .ping
    if method == .initialize
      || version == nil && isOfHandshake && method != .discover
    {
      self = .handshake
      return
    }
    guard let version, meta?[Self.prefix + "clientCapabilities"]?.fields != nil else {
      throw RPCError(
        .invalidParameters,
        "Send `initialize` first, or put protocolVersion and clientCapabilities in `_meta`.")
    }
    guard Self.statelessVersions.contains(version) else {
      let supported = JSONValue.array(Self.statelessVersions.map(JSONValue.text))
      throw RPCError(
        .unsupportedVersion, "That version of the protocol is not supported.",
        data: .object(["supported": supported, "requested": .text(version)]))
    }
    self = .stateless
  }

  /// Adds what this era wants in a result. Rules differ by user and can change, so none is cached.
  func completing(_ result: [String: JSONValue], isCacheable: Bool = false) -> [String: JSONValue] {
    guard self == .stateless else { return result }
    var result = result
    result["resultType"] = .text("complete")
    if isCacheable {
      result["ttlMs"] = .integer(0)
      result["cacheScope"] = .text("private")
    }
    return result
  }
}
