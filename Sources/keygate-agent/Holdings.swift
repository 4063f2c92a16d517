import KeyGateAgent
import KeyGateKeys
import KeyGateOS
import KeyGateProcess
import KeyGateProof

/// A PIN, the key that accepted it, and the one credential that it may be used for.
struct HeldPIN: Sendable {
  let ticket: GraceTicket
  let node: KeyNode
  let credential: Credential
  let pin: LockedBytes

  /// It shrinks when the setting does.
  func window(in engine: Engine) -> (keyName: String, timeLeft: Duration)? {
    let allowed = engine.settings.rememberPIN - .seconds(engine.now().uptime - ticket.opened.uptime)
    guard allowed > .zero, let window = engine.grace.window(of: ticket) else { return nil }
    return (window.keyName, min(window.timeLeft, allowed))
  }
}

/// Everything secret that the agent holds.
struct Holdings: Sendable {

  private static let leaseCountLimit = 64

  private(set) var leases: [HeldLease] = []
  var pins: [HeldPIN] = []
  var ageIdentities: [HeldAgeIdentities] = []
  private var givenLogins: [GivenLogin] = []

  mutating func add(_ lease: HeldLease) throws {
    let names = Set(lease.names)
    leases.removeAll { $0.ticket.binding == lease.ticket.binding && names.isSuperset(of: $0.names) }
    try checkRoom()
    leases.append(lease)
  }

  mutating func add(_ held: HeldAgeIdentities) throws {
    ageIdentities.removeAll { $0.ticket.binding == held.ticket.binding }
    try checkRoom()
    ageIdentities.append(held)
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

  mutating func dropLeases(notFrom vault: [Int]?) { leases.removeAll { $0.vault != vault } }

  /// Wipes what no longer holds, and returns the time that each of the rest has left.
  @discardableResult
  mutating func dropEnded(in engine: Engine) -> [Duration] {
    let leaseTimes = leases.map { engine.grace.window(of: $0.ticket)?.timeLeft }
    let pinTimes = pins.map { $0.window(in: engine)?.timeLeft }
    leases = zip(leases, leaseTimes).compactMap { $1 == nil ? nil : $0 }
    pins = zip(pins, pinTimes).compactMap { $1 == nil ? nil : $0 }
    let ageTimes = ageIdentities.map { engine.grace.window(of: $0.ticket)?.timeLeft }
    ageIdentities = zip(ageIdentities, ageTimes).compactMap { $1 == nil ? nil : $0 }
    givenLogins.removeAll { $0.end <= .now }
    return (leaseTimes + pinTimes + ageTimes).compactMap { $0 } + givenLogins.map { $0.end - .now }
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
