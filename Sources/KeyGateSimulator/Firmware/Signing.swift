import Glibc

struct Assertion {
  let credentialID: Bytes
  let data: Bytes
  var signature: Bytes
}

/// Signatures, true and false, and their counter.
extension Authenticator {
  func assert(
    _ credential: Credential, relyingParty: Bytes, challenge: Bytes, flags: Flags,
    extensions: CBOR? = nil
  ) -> Assertion {
    let lie = configuration.lie
    let isSilent = !flags.contains(.present)
    var relyingParty = relyingParty
    var flags = flags
    var counter = nextCounter()
    if extensions != nil { flags.insert(.extensions) }
    switch lie {
    case .noPresenceFlag: flags.remove(.present)
    case .noVerificationFlag: flags.remove(.verified)
    case .otherRelyingParty: relyingParty = Crypto.sha256(Bytes("other.invalid".utf8))
    case .counterGoesBack: counter = 1
    case .replay: if let last = memory.update({ $0.lastAssertions[isSilent] }) { return last }
    case .badSignature, nil: break
    }
    var data = relyingParty + [flags.rawValue] + Bytes(bigEndian: counter)
    data += extensions?.encoded ?? []
    var assertion = Assertion(
      credentialID: credential.id, data: data, signature: credential.key.sign(data + challenge))
    // Clear of the DER framing, so that the signature parses and only its value is wrong.
    if lie == .badSignature { assertion.signature[16] ^= 1 }
    if lie == nil || lie == .replay { memory.update { $0.lastAssertions[isSilent] = assertion } }
    return assertion
  }

  func nextCounter() -> UInt32 {
    let configuration = configuration
    guard configuration.counter == .rising else { return 0 }
    guard configuration.seed != nil else {
      return memory.update {
        $0.counter += 1
        return $0.counter
      }
    }
    // A seeded key outlives its process, so it counts hundredths of a second. It waits only when
    // this process may have used the current one, or began in it.
    while true {
      let count = Memory.clockCount
      let isFresh = memory.update { contents in
        defer { contents.lastClockCount = count }
        return contents.lastClockCount != count
      }
      if isFresh { return count }
      usleep(1000)
    }
  }

  func spendSigningTime() throws(Status) {
    // Such a key reads no CANCEL while it signs.
    guard !configuration.habits.announcesTouchWhenSilent else {
      return port.pause(configuration.latency.perSignature)
    }
    let end = Duration.monotonicNow + configuration.latency.perSignature
    while .monotonicNow < end { try transport.attend(.processing, until: end) }
  }
}
