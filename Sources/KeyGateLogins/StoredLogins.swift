import FoundationEssentials
import KeyGateOS
import KeyGateProof

/// The logins for one place, as the JSON value of its secret. Times are milliseconds since 1970.
package struct StoredLogins: Codable {
  private struct Account: Codable, Hashable {
    let username: String
    let kind: Login.Kind
  }

  private struct Entry: Codable, Equatable {
    let username: String
    let password: String
    let attributes: [String: String]?
    /// KeyGate 1.1.0 writes none.
    var time: Int64?

    var account: Account { Account(username: username, kind: Login.Kind(attributes: attributes)) }

    func matches(_ filter: LoginFilter) -> Bool {
      (filter.username == nil || filter.username == username)
        && (filter.kind == nil || filter.kind == account.kind)
        && filter.secret?.matches(SecretBytes(password)) != false
    }
  }

  /// It keeps an earlier value, or another machine's, from bringing the account back.
  private struct Erasure: Codable {
    let account: Account
    let time: Int64
  }

  private static let erasureLimit = 32

  /// The `LoginPlace.address` that they are for, so that a renamed secret goes to no other host.
  package let place: String
  /// The `Stamp.id` of the change that stored this value.
  var change: UInt32?
  /// The `Stamp.id` of the change before that, if it left the place with no login.
  var afterErasure: UInt32?
  private var logins: [Entry] = []
  /// They are apart, since KeyGate 1.1.0 would give them out as passwords.
  private var tokens: [Entry]?
  private var erased: [Erasure]?

  /// Both kinds, the latest first.
  private var entries: [Entry] {
    get { (logins + (tokens ?? [])).sorted { $0.time ?? 0 > $1.time ?? 0 } }
    set {
      logins = newValue.filter { $0.account.kind == .password }
      let others = newValue.filter { $0.account.kind == .token }
      tokens = others.isEmpty ? nil : others
    }
  }

  /// It is empty if there is no value.
  package init(_ value: SecretBytes?, for place: LoginPlace) throws {
    guard let value else {
      self.place = place.address
      return
    }
    guard let stored = Self(decoding: value), stored.place.utf8.elementsEqual(place.address.utf8)
    else {
      throw KeyGateError(
        .conflict, "The secret \(place.secretName.quoted) holds no login for \(place.address).",
        hint: "Rename or remove that secret, then log in again with \(place.tool).")
    }
    self = stored
  }

  package init?(decoding value: SecretBytes) {
    guard
      let stored = try? JSONDecoder().decode(Self.self, from: value.withUnsafeBytes { Data($0) })
    else { return nil }
    self = stored
  }

  /// Nil once no login is left.
  var value: SecretBytes? { get throws { entries.isEmpty ? nil : SecretBytes(try json()) } }

  /// Of those that match, the one that was stored last.
  package func login(matching filter: LoginFilter) -> Login? {
    guard let entry = entries.first(where: { $0.matches(filter) }) else { return nil }
    var login = Login(username: entry.username, password: SecretBytes(entry.password))
    login.attributes = entry.attributes ?? [:]
    return login
  }

  /// Returns false if it is the latest login already.
  mutating func add(_ login: Login, keepingOtherUsers: Bool, at time: Int64) -> Bool {
    var entry = Entry(
      username: login.username, password: login.password.unprotectedText,
      attributes: login.attributes.isEmpty ? nil : login.attributes, time: entries.first?.time)
    guard entry != entries.first else { return false }
    entry.time = afterAllChanges(time)
    entries = [entry] + entries.filter { keepingOtherUsers && $0.account != entry.account }
    return true
  }

  /// Returns whether one went.
  mutating func remove(_ filter: LoginFilter, at time: Int64) -> Bool {
    let time = afterAllChanges(time)
    let gone = entries.filter { $0.matches(filter) }
    entries.removeAll { $0.matches(filter) }
    note(gone.map { Erasure(account: $0.account, time: time) })
    return !gone.isEmpty
  }

  /// Takes in another value for the place. For each account, the later change counts.
  mutating func join(_ other: StoredLogins) {
    note(other.erased ?? [])
    var both = self
    both.entries = entries + other.entries
    var seen = Set<Account>()
    entries = both.entries.filter { entry in
      let erasure = erased?.first { $0.account == entry.account }
      return seen.insert(entry.account).inserted && erasure?.time ?? .min < entry.time ?? 0
    }
  }

  /// Treats every login as stored at `time`, in the order that they have.
  mutating func date(at time: Int64) {
    erased = nil
    entries = entries.enumerated().map { position, entry in
      var entry = entry
      entry.time = time - Int64(position)
      return entry
    }
  }

  /// Keeps the latest erasure of each account.
  private mutating func note(_ erasures: [Erasure]) {
    var seen = Set<Account>()
    let all = (erasures + (erased ?? [])).sorted { $0.time > $1.time }
    let latest = all.filter { seen.insert($0.account).inserted }
    erased = latest.isEmpty ? nil : Array(latest.prefix(Self.erasureLimit))
  }

  /// A change comes after those that it has seen, however wrong this machine's clock is.
  private func afterAllChanges(_ time: Int64) -> Int64 {
    let latest = max(entries.first?.time ?? 0, erased?.first?.time ?? 0)
    return max(time, min(latest, .max - 1) + 1)
  }
}
