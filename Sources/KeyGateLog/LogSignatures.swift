import FoundationEssentials
import KeyGateProof

/// Checks each approval against the key that it names.
struct LogSignatures {
  private let keys: [KeyRecord]
  private var nonces = Set<Data>()

  init(_ keyring: Keyring) {
    keys = keyring.allKeys + keyring.retired + (keyring.usedForServers ?? [])
  }

  mutating func verdict(on decoded: DecodedLogRecord) -> LogLine.Verdict {
    let record = decoded.record
    switch record.knownEvent {
    case .approved: break
    case .unknown: return .unchecked
    default: return record.assertion == nil ? .unchecked : .edited
    }
    guard let key = keys.first(where: { $0.id == record.keyID }) else { return .unknownKey }
    guard let request = record.request,
      let clientData = try? decoded.clientData.map(request.enveloping),
      let assertion = record.assertion, request.time == record.time, record.detail == nil,
      (key.formerNames + [key.name]).contains(record.key ?? "")
    else { return .edited }
    let policy = max(request.policy, key.policy)
    guard (try? assertion.verify(clientData, by: key.credential, requiring: policy)) != nil else {
      return .edited
    }
    return nonces.insert(request.nonce).inserted ? .verified : .copied
  }
}
