/// The enrolled credentials that an attached key holds, or may hold.
struct Holding: Sendable {
  enum Evidence: Sendable {
    /// The key signed for the credential.
    case signature
    /// The key named the credential and proved nothing.
    case claim
    /// The key would not say without a touch, or shows its credential only after verification.
    case none
  }

  /// There is exactly one, unless there is no evidence.
  let keys: [KeyRecord]
  let evidence: Evidence

  var namedKey: KeyRecord? { evidence == .none ? nil : keys[0] }
}

extension FidoDevice {
  /// Asks without a touch. Nil means that the key holds none of them.
  func holding(among keys: [KeyRecord]) throws -> Holding? {
    var possible = keys.filter { $0.isHidden && info.isSameModel(as: $0) }
    let visible = keys.filter { !$0.isHidden }
    do {
      switch try firstAnswer(among: visible, { try probe($0.map(\.credential)) }) {
      case .proves(let held):
        return Holding(keys: [visible.first { $0.credential == held }!], evidence: .signature)
      case .claims(let held):
        return Holding(keys: [visible.first { $0.credential == held }!], evidence: .claim)
      case .willNotSay: possible += visible.filter(info.mayBeModel)
      }
    } catch let status as FidoStatus where status.isAbsent {}
    return possible.isEmpty ? nil : Holding(keys: possible, evidence: .none)
  }

  /// Offers `keys` in lists that this device accepts, until it knows one.
  func firstAnswer<Answer>(
    among keys: [KeyRecord], _ ask: ([KeyRecord]) throws -> Answer
  ) throws -> Answer {
    // Another model's credentials go last, not never: a firmware update can change the AAGUID.
    var pending = info.batches(
      of: keys.filter(info.mayBeModel) + keys.filter { !info.mayBeModel(of: $0) })[...]
    while let batch = pending.popFirst() {
      do { return try ask(batch) } catch let status as FidoStatus {
        if status.isListTooLong, batch.count > 1 {
          pending = (batch + pending.joined()).map { [$0] }[...]
        } else if !status.isAbsent {
          throw status
        }
      }
    }
    throw FidoStatus.noCredentials
  }
}

extension KeyInfo {
  /// An imported credential's model is not known.
  func mayBeModel(of key: KeyRecord) -> Bool { key.aaguid.isEmpty || key.aaguid == aaguid }

  func isSameModel(as key: KeyRecord) -> Bool { isFido2 && key.aaguid == aaguid }

  /// Splits `keys`, in order, into lists of one relying party within the key's limits.
  func batches(of keys: [KeyRecord]) -> [[KeyRecord]] {
    let keys = keys.filter { $0.credential.id.count <= idLimit }
    // Every entry takes time to send, so the likeliest key does not wait behind a full list.
    let alone = keys.count > listLimit ? 1 : 0
    var batches: [[KeyRecord]] = []
    for key in keys.dropFirst(alone) {
      let open = batches.lastIndex { $0[0].credential.relyingParty == key.credential.relyingParty }
      if let open, fits(batches[open] + [key]) {
        batches[open].append(key)
      } else {
        batches.append([key])
      }
    }
    return keys.prefix(alone).map { [$0] } + batches
  }

  private func fits(_ batch: [KeyRecord]) -> Bool {
    // CBOR adds 24 bytes to an entry; the challenge, a PIN proof and a salt take under 288.
    let size = batch.reduce(288 + batch[0].credential.relyingParty.utf8.count) {
      $0 + $1.credential.id.count + 24
    }
    return batch.count <= listLimit && size <= messageLimit
  }
}
