import FoundationEssentials
import KeyGateOS
import KeyGateSimulator
import KeyGateTestSupport
import Testing

/// Any of the objects that `--json` prints. Its field names pin the contract.
struct Report: Decodable {
  struct Failure: Decodable { let code, message, hint: String }
  struct Key: Decodable {
    let name, model, policy: String
    let abilities: [String]
    let attached: Bool?
    let opensVault: Bool
    let lastUsed: Int?
  }
  struct Entry: Decodable {
    let verdict: String
    let event, key, command, folder, reason, detail, action, summary, commandHash: String?
    let secrets: [String]?
    let rememberedPin: Bool?
  }
  struct Check: Decodable {
    let check, level, message: String
    let fix: String?
  }

  struct Lease: Decodable {
    let secrets: [String]
    let seconds: Int
    let appliesHere: Bool
  }

  struct PIN: Decodable {
    let key: String
    let seconds: Int
  }

  let leases: [Lease]?
  let rememberedPins: [PIN]?
  let leasedSecrets: [String]?
  let watchedKey: String?
  let ok, verified: Bool?
  let key, availability: String?
  let attemptsRemaining, lockoutSeconds, graceSeconds: Int?
  let error: Failure?
  let keys: [Key]?
  let entries: [Entry]?
  let checks: [Check]?
}

extension Outcome {
  var json: Report {
    get throws {
      let decoder = JSONDecoder()
      decoder.keyDecodingStrategy = .convertFromSnakeCase
      return try decoder.decode(Report.self, from: Data(bytes))
    }
  }

  /// Expects this status, and each of `texts` somewhere in what it printed.
  @discardableResult
  func ends(
    _ expected: Int32, _ texts: String..., sourceLocation: SourceLocation = #_sourceLocation
  ) -> Outcome {
    #expect(status == expected, "\(self)", sourceLocation: sourceLocation)
    let printed = out + err + screen
    for text in texts { #expect(printed.contains(text), sourceLocation: sourceLocation) }
    return self
  }
}

extension Desk {
  /// Runs a script, which must succeed, and expects it to take this many touches of `key`.
  @discardableResult
  func shell(
    _ script: String, touches: Int, of key: VirtualKey,
    sourceLocation: SourceLocation = #_sourceLocation
  ) throws -> Outcome {
    key.clearRecord()
    let outcome = try shell(script).ends(0, sourceLocation: sourceLocation)
    #expect(key.touchCount == touches, "\(outcome)", sourceLocation: sourceLocation)
    return outcome
  }

  /// From the stored count, whatever is attached.
  var attemptsLeft: Int? { get throws { try run("status", "--json").json.attemptsRemaining } }

  var keyNames: [String]? { get throws { try run("list", "--json").json.keys?.map(\.name) } }
}

extension VirtualKey {
  func awaitBlink() throws { try eventually("a blink") { isBlinking } }
  func awaitDark() throws { try eventually("the end of blinking") { !isBlinking } }

  /// A key left alone goes dark after 30 s, so darkness alone would not show a cancel.
  func awaitCancel() throws {
    if configuration.kind != .u2f {
      try eventually("a cancel") { record.commands.contains(.cancel) }
    }
    try awaitDark()
  }
}

/// The example on a page of the docs that holds `text`.
func recipe(in page: String, containing text: String, language: String = "sh") throws -> String {
  let blocks = try repositoryFile("docs/guides/\(page).md").matches(of: /(?s)```(\w*)\n(.*?)```/)
  return try #require(
    blocks.filter { $0.1 == language }.map { String($0.2) }.first { $0.contains(text) })
}
