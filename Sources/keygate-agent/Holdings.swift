import KeyGateAgent
import KeyGateKeys
import KeyGateOS
import KeyGateProcess
import KeyGateProof

/// A PIN, and the key that accepted it.
struct HeldPIN: Sendable {
  let ticket: GraceTicket
  let node: KeyNode
  let pin: LockedBytes

  func window(in engine: Engine) -> GraceWindow? {
    engine.grace.window(of: ticket, atMost: engine.settings.rememberPIN)
  }
}

/// Everything secret that the agent holds.
struct Holdings: Sendable {

  private static let leaseCountLimit = 64

  private(set) var leases: [HeldLease] = []
  var everyday: EverydayLease?
  private(set) var sharedAnswers: [SharedAnswer] = []
  var pins: [HeldPIN] = []
  var ageIdentities: [HeldAgeIdentities] = []
  private var givenLogins: [GivenLogin] = []

  mutating func add(_ lease: HeldLease) throws {
    let names = Set(lease.names)
    leases.removeAll { old in
      old.ticket.binding == lease.ticket.binding && names.isSuperset(of: old.names)
        && (!old.names.isEmpty || old.complete.allSatisfy(lease.complete.contains))
    }
    try checkRoom()
    leases.append(lease)
  }

  mutating func add(_ held: HeldAgeIdentities) throws {
    ageIdentities.removeAll { $0.ticket.binding == held.ticket.binding }
    try checkRoom()
    ageIdentities.append(held)
  }

  mutating func add(_ answer: SharedAnswer) {
    sharedAnswers = sharedAnswers.suffix(Self.leaseCountLimit - 1) + [answer]
  }

  /// The answer that `process` waited for, if it asks the same. It gets one look, whatever it asks.
  mutating func takeAnswer(to use: LeaseUse, for process: ProcessIdentity) -> HeldLease? {
    var found: HeldLease?
    for (index, answer) in sharedAnswers.enumerated() {
      guard let position = answer.waiting.firstIndex(of: process) else { continue }
      sharedAnswers[index].waiting.remove(at: position)
      if answer.use.isIdentical(to: use) { found = answer.lease }
    }
    sharedAnswers.removeAll(where: \.waiting.isEmpty)
    return found
  }

  mutating func add(_ login: GivenLogin) {
    givenLogins = givenLogins.suffix(Self.leaseCountLimit - 1) + [login]
  }

  /// A wrong digest ends the others of its secret, so that no program can guess a password here.
  mutating func wasGiven(_ digest: SecretBytes, from secret: String) -> Bool {
    if givenLogins.contains(where: { $0.secret == secret && $0.digest[0].matches(digest) }) {
      return true
    }
    givenLogins.removeAll { $0.secret == secret }
    return false
  }

  private func checkRoom() throws {
    guard leases.count + ageIdentities.count < Self.leaseCountLimit else {
      throw KeyGateError(
        .limitExceeded, "The agent holds \(Self.leaseCountLimit) leases already.",
        hint: "End them with `keygate lock`.")
    }
  }

  mutating func followVault(from old: [Int], to new: [Int], dropping changed: Set<String>) {
    givenLogins.removeAll { changed.contains($0.secret) }
    leases = leases.compactMap { lease in
      guard lease.vault == old, var kept = lease.dropping(changed) else { return nil }
      kept.vault = new
      return kept
    }
  }

  mutating func dropLeases(notFrom vault: [Int]?) {
    leases.removeAll { $0.vault != vault }
    sharedAnswers.removeAll { $0.lease.vault != vault }
    if everyday?.lease.vault != vault { everyday = nil }
  }

  /// Wipes what no longer holds, and returns the time that each of the rest has left.
  @discardableResult
  mutating func dropEnded(in engine: Engine) -> [Duration] {
    var times: [Duration] = []
    func hasEnded(_ window: GraceWindow?) -> Bool {
      if let window { times.append(window.timeLeft) }
      return window == nil
    }
    let grace = engine.grace
    leases.removeAll { hasEnded(grace.window(of: $0.ticket)) }
    if hasEnded(everyday?.window(in: engine)) { everyday = nil }
    for index in sharedAnswers.indices { sharedAnswers[index].waiting.removeAll { !$0.isAlive } }
    sharedAnswers.removeAll { $0.waiting.isEmpty || hasEnded(grace.window(of: $0.lease.ticket)) }
    pins.removeAll { hasEnded($0.window(in: engine)) }
    ageIdentities.removeAll { hasEnded(grace.window(of: $0.ticket)) }
    givenLogins.removeAll { $0.end <= .now }
    return times + givenLogins.map { $0.end - .now }
  }
}

extension LockedBytes {
  convenience init(keeping secrets: [SecretBytes]) throws {
    do { try self.init(secrets) } catch {
      throw KeyGateError(
        .limitExceeded, "The agent cannot keep this out of swap: \(error.text).",
        hint: "Lease fewer secrets, or run `keygate lock` and raise `ulimit -l`.")
    }
  }
}
