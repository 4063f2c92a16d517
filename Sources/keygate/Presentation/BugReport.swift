import KeyGate
import KeyGateDoctor
import KeyGateKeys
import KeyGateOS

/// What `doctor --report` adds.
struct BugReport: Encodable {
  let system: SystemReport
  let keys: [KeyReport]

  init(asking context: KeyGateContext, _ cancellation: Cancellation) async throws {
    system = SystemReport(within: WaitLimit(timeout: .seconds(5), cancellation: cancellation))
    keys = try await context.keyReports()
  }

  var lines: [String] {
    let versions = [
      "", "System: \(system.distribution), Linux \(system.kernel)", "libfido2: \(system.libfido2)",
      "age: \(system.age)",
    ]
    return (versions + keys.flatMap(\.lines) + [""]).map(\.escaped)
  }
}

extension KeyReport {
  fileprivate var lines: [String] {
    var rows = [("HID id", hidId), ("transport", transport), ("failure", failure)]
    if failure == nil, info == nil {
      rows.append(("getInfo", "none that is usable, so U2F is used"))
    }
    rows += info?.rows ?? []
    rows += probes.map { ("probe", "\($0.question): \($0.answer)") }
    return ["", "\(path) \(product.quoted)"]
      + rows.compactMap { label, text in text.map { "  \(label): \($0)" } }
  }
}

extension KeyDescription {
  fileprivate var rows: [(String, String?)] {
    func list(_ items: [some CustomStringConvertible]) -> String? {
      items.isEmpty ? nil : items.map(\.description).joined(separator: ", ")
    }
    func number(_ value: UInt64) -> String? { value == 0 ? nil : String(value) }
    let fields = [
      ("versions", list(versions)), ("extensions", list(extensions)), ("options", list(options)),
      ("aaguid", aaguid), ("firmwareVersion", number(firmwareVersion)),
      ("pinUvAuthProtocols", list(pinProtocols)), ("algorithms", list(algorithms)),
      ("maxMsgSize", number(maxMessageSize)),
      ("maxCredentialCountInList", number(maxCredentialsInList)),
      ("maxCredentialIdLength", number(maxCredentialIdLength)),
      ("minPINLength", number(minPinLength)),
    ]
    return fields.map { ("getInfo \($0)", $1) }
  }
}
