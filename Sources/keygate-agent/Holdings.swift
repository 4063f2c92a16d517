import Glibc
import KeyGateAgent
import KeyGateEngine
import KeyGateModel
import KeyGateOS

/// The values that one touch leased.
struct HeldLease: Sendable {
  let ticket: GraceTicket
  /// The stamp of the vault in which these values are current.
  var vault: [Int]
  private(set) var names: [String]
  private var values: LockedBytes

  init(_ ticket: GraceTicket, names: [String], values: [SecretBytes], vault: [Int]) throws {
    guard names.count == values.count else { throw SystemError(EPROTO) }
    self.ticket = ticket
    self.vault = vault
    self.names = names
    self.values = try LockedBytes(keeping: values)
  }

  func value(of name: String) -> SecretBytes? { names.firstIndex(of: name).map { values[$0] } }

  /// The lease without these secrets, whose values are wiped with this one. Nil if none is left.
  func dropping(_ dropped: Set<String>) -> HeldLease? {
    let kept = names.indices.filter { !dropped.contains(names[$0]) }
    guard kept.count < names.count else { return self }
    guard !kept.isEmpty else { return nil }
    return try? HeldLease(
      ticket, names: kept.map { names[$0] }, values: kept.map { values[$0] }, vault: vault)
  }
}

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

  mutating func add(_ lease: HeldLease) throws {
    let names = Set(lease.names)
    leases.removeAll { $0.ticket.binding == lease.ticket.binding && names.isSuperset(of: $0.names) }
    guard leases.count < Self.leaseCountLimit else {
      throw KeyGateError(
        .limitExceeded, "The agent holds \(Self.leaseCountLimit) leases already.",
        hint: "End them with `keygate lock`.")
    }
    leases.append(lease)
  }

  mutating func followVault(from old: [Int], to new: [Int], dropping changed: Set<String>) {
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
    return (leaseTimes + pinTimes).compactMap { $0 }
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
