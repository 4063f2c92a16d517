import Glibc
import KeyGateAgent
import KeyGateOS
import KeyGateProcess
import KeyGateStore

/// The values that one touch leased.
struct HeldLease: Sendable {
  let ticket: GraceTicket
  /// The stamp of the vault in which these values are current.
  var vault: [Int]
  /// The patterns of which it has every match, so that it also knows what the vault lacks.
  private(set) var complete: [SecretPattern]
  private let positions: [String: Int]
  private let values: LockedBytes

  init(_ ticket: GraceTicket, _ leased: LeasedNames, values: [SecretBytes]) throws {
    try self.init(
      ticket, names: leased.names, values: values,
      complete: leased.complete.map(SecretPattern.init), vault: leased.vault)
  }

  private init(
    _ ticket: GraceTicket, names: [String], values: [SecretBytes], complete: [SecretPattern],
    vault: [Int]
  ) throws {
    guard names.count == values.count else { throw SystemError(EPROTO) }
    self.ticket = ticket
    self.vault = vault
    self.complete = complete
    positions = Dictionary(zip(names, 0...)) { first, _ in first }
    self.values = try LockedBytes(keeping: values)
  }

  var names: some Collection<String> { positions.keys }

  /// The secrets that `pattern` matches in the vault. Nil if this lease cannot tell.
  func secrets(matching pattern: SecretPattern) -> [String: SecretBytes]? {
    let held = heldSecrets(matching: pattern)
    if case .name = pattern, !held.isEmpty { return held }
    return complete.contains { $0.includes(pattern) } ? held : nil
  }

  func heldSecrets(matching pattern: SecretPattern) -> [String: SecretBytes] {
    if case .name(let name) = pattern { return positions[name].map { [name: values[$0]] } ?? [:] }
    return positions.filter { pattern.matches($0.key) }.mapValues { values[$0] }
  }

  /// The lease without these secrets, whose values are wiped with this one. Nil if none is left.
  func dropping(_ changed: Set<String>) -> HeldLease? {
    var lease = self
    lease.complete.removeAll { changed.contains(where: $0.matches) }
    let kept = positions.filter { !changed.contains($0.key) }
    guard kept.count < positions.count else { return lease }
    guard !kept.isEmpty else { return nil }
    return try? HeldLease(
      ticket, names: Array(kept.keys), values: kept.values.map { values[$0] },
      complete: lease.complete, vault: vault)
  }
}

/// The answer to one request, for the identical requests that waited behind it.
struct SharedAnswer: Sendable {
  let use: LeaseUse
  let lease: HeldLease
  /// The processes that have not come for an answer since.
  var waiting: [ProcessIdentity]
}

/// Age identities that decrypt files for the processes of one ticket.
struct HeldAgeIdentities: Sendable {
  static let limit = 16

  let ticket: GraceTicket
  var identities: [AgeIdentityLabel: LockedBytes]
}

/// The digest of a login that a tool was just given.
struct GivenLogin: Sendable {
  static let lifetime = Duration.seconds(300)

  let secret: String
  let digest: LockedBytes
  let end = ContinuousClock.now + lifetime
}
