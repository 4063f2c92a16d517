import FoundationEssentials
import KeyGateOpenSSH
import KeyGateProof

/// Checks each signature against the key that its entry names.
struct LogSignatures {
  private let keys: [KeyRecord]
  /// What no two entries share, of each that has been checked.
  private var seen = Set<Data>()

  init(_ keyring: Keyring) {
    keys = keyring.allKeys + keyring.retired + (keyring.usedForServers ?? [])
  }

  mutating func verdict(on decoded: DecodedLogRecord) -> LogLine.Verdict {
    let record = decoded.record
    switch record.knownEvent {
    case .approved, .signed: break
    case .unknown: return .unchecked
    default: return record.assertion == nil ? .unchecked : .edited
    }
    guard let key = keys.first(where: { $0.id == record.keyID }) else { return .unknownKey }
    guard let request = record.request, let signed = Self.signedData(of: decoded, by: key),
      let assertion = record.assertion, request.time == record.time, record.detail == nil,
      (key.formerNames + [key.name]).contains(record.key ?? "")
    else { return .edited }
    let policy = max(request.policy, key.policy)
    guard let facts = try? assertion.verify(signed, by: key.credential, requiring: policy) else {
      return .edited
    }
    // An SSH key signs no nonce. Its counter sets two signatures apart, if it keeps one.
    let isCounted = request.ssh != nil && facts.counter > 0
    let mark = isCounted ? Data(key.id.utf8) + assertion.authenticatorData + signed : request.nonce
    return seen.insert(mark).inserted ? .verified : .copied
  }

  /// Nil if the entry says anything other than what follows from these bytes.
  private static func signedData(of decoded: DecodedLogRecord, by key: KeyRecord) -> Data? {
    guard let request = decoded.record.request else { return nil }
    guard decoded.record.knownEvent == .signed else {
      return request.ssh == nil ? try? decoded.clientData.map(request.enveloping) : nil
    }
    guard let ssh = request.ssh, let action = try? Action(ssh, with: key.credential),
      request.action == action.kind.rawValue, request.summary == action.summary,
      request.hasOnlySummary
    else { return nil }
    return ssh.data
  }
}

extension Challenge {
  fileprivate var hasOnlySummary: Bool {
    [reason, command, commandHash, namesHash].allSatisfy { $0 == nil } && variables == nil
      && secrets.isEmpty && names.isEmpty
  }
}
