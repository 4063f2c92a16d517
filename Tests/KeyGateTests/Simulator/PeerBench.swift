import Foundation
import KeyGateOS
import KeyGateSimulator
import KeyGateTestSupport
import Testing

/// A key on a desk, driven by libfido2's own tools.
final class PeerBench: Sendable {
  struct Credential {
    let id: String
    let publicKey: String
    let type: String
  }

  let key: VirtualKey
  let desk: UmockdevDesk
  let node: String
  private let files: Directory

  init(_ configure: (inout VirtualKey.Configuration) -> Void = { _ in }) throws {
    key = VirtualKey(configure: configure)
    desk = try UmockdevDesk()
    node = try desk.plug(key).path
    files = try Directory(temporary: "keygate-peer")
  }

  deinit { files.remove() }

  static func random() -> String {
    Data((0..<32).map { _ in UInt8.random(in: 0...255) }).base64EncodedString()
  }

  func run(_ command: [String], typing lines: [String] = []) async throws -> Outcome {
    let input = lines.map { $0 + "\n" }.joined()
    // Under a shell, since a session's leader would take the node for its controlling terminal.
    return try await Peer.run(
      ["sh", "-c", #""$@"; exit"#, "sh"] + command, input: input, environment: desk.environment)
  }

  func make(_ flags: [String] = [], type: String = "es256", pin: String? = nil) async throws
    -> Outcome
  {
    let request = try file([Self.random(), "example.org", "user", Self.random()])
    return try await run(
      ["fido2-cred", "-M", "-i", request] + flags + [node, type], typing: pin.map { [$0] } ?? [])
  }

  /// Makes a credential and checks its attestation.
  func enroll(_ flags: [String] = [], type: String = "es256", pin: String? = nil) async throws
    -> Credential
  {
    let made = try await make(flags, type: type, pin: pin)
    try #require(made.status == 0, "\(made.err)")
    let checked = try await run(["fido2-cred", "-V"] + flags + [type], typing: made.lines)
    try #require(checked.status == 0, "\(checked.err)")
    return Credential(
      id: checked.lines[0], publicKey: try file(Array(checked.lines.dropFirst())), type: type)
  }

  func assert(
    _ credential: Credential, _ flags: [String] = ["-p"], pin: String? = nil, salt: String? = nil
  ) async throws -> Outcome {
    let request = try file(
      [Self.random(), "example.org", credential.id] + (salt.map { [$0] } ?? []))
    return try await run(
      ["fido2-assert", "-G", "-i", request] + flags + [node], typing: pin.map { [$0] } ?? [])
  }

  func verifies(_ assertion: Outcome, _ credential: Credential, _ flags: [String] = ["-p"])
    async throws -> Bool
  {
    try #require(assertion.status == 0, "\(assertion.err)")
    let command = ["fido2-assert", "-V"] + flags + [credential.publicKey, credential.type]
    return try await run(command, typing: Array(assertion.lines.prefix(4))).status == 0
  }

  private func file(_ lines: [String]) throws -> String {
    let path = "\(files.path)/\(UUID())"
    try lines.map { $0 + "\n" }.joined().write(toFile: path, atomically: false, encoding: .utf8)
    return path
  }
}

extension Outcome {
  /// The signature counter in fido2-assert's output, after the CBOR header, RP ID hash and flags.
  var peerCounter: Int {
    get throws {
      try #require(status == 0, "\(err)")
      return try #require(Data(base64Encoded: lines[2]))[35..<39].reduce(0) { $0 << 8 | Int($1) }
    }
  }
}
