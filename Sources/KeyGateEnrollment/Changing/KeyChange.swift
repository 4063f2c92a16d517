import KeyGateKeys
import KeyGateOS
import KeyGateProof
import KeyGateVault

/// What the person is told of the things that a change to their key could shut.
package enum KeyChangeNotice: Sendable {
  /// It comes first, before any touch or PIN.
  case willChange(OpenedByTouch?)
  case stillOpensByTouch(OpenedByTouch)
  case carriedAcross(OpenedByTouch)
  /// They were carried across first, and then the change failed.
  case carriedForNothing(OpenedByTouch)
  /// The key did not open them even before the change.
  case shutAlready(OpenedByTouch)
}

/// One change to one attached key, enrolled or not. Where several could be meant, a touch picks one.
package final class KeyChange {
  package typealias Notify = @Sendable (KeyChangeNotice) -> Void

  let session: KeySession
  let node: KeyNode
  let info: KeyInfo
  /// Not every change needs to know, so a failure to find out is kept for one that does.
  private let match: Result<CredentialMatch?, any Error>
  private let notify: Notify

  /// `check` throws for a key that the change does not suit.
  init(
    _ action: Action, for caller: Caller, on engine: Engine, notify: Notify?,
    check: @escaping @Sendable (KeyInfo) throws -> Void
  ) throws {
    var caller = caller
    // No touch here approves anything, so a missed one is no failed attempt.
    caller.isUnattended = true
    session = try KeySession(action, for: caller, on: engine)
    self.notify = notify ?? { _ in }
    // A credential that can open secrets comes first, since a key may hold an imported one too.
    let enrolled = Result {
      try engine.keys.load().keys.sorted { $0.has(.secrets) && !$1.has(.secrets) }
    }
    (node, info, match) = try session.race(on: nil, absence: .noKey) { key in
      try check(key.info)
      key.reportMatch()
      try key.selectAmongRivals()
      return (key.node, key.info, Result { try key.authenticator.match(among: enrolled.get()) })
    }
  }

  /// The enrolled credentials that the key holds, or may hold.
  var candidates: [KeyRecord] { get throws { try match.get()?.keys ?? [] } }

  /// The one that it has signed for. Without that, a card must stay on its reader.
  var provenKey: KeyRecord? {
    guard let match = try? match.get(), match.evidence == .signature else { return nil }
    return match.keys[0]
  }

  /// Makes a change after which the key may verify the person always, and so give another secret.
  /// `done` says what has happened by the time that only the check can fail.
  func keepingSecretsOpen<Value>(
    isSureToShut: Bool = false, done: String, _ change: () throws -> Value
  ) throws -> Value {
    let atRisk = try candidates.compactMap { key in
      try OpenedByTouch(by: key, on: session.engine).map { (key: key, opened: $0) }
    }
    notify(.willChange(atRisk.first?.opened))
    guard let first = atRisk.first else { return try change() }
    let carryOver: CarryOver?
    do { carryOver = try CarryOver(from: atRisk.map(\.key), on: node, in: session) } catch let error
      as KeyGateError where error.code == .keyNotEnrolled && provenKey == nil
    {
      // It would not say what it holds, and has turned out to be another key.
      return try change()
    }
    guard let carryOver else {
      notify(.shutAlready(first.opened))
      return try change()
    }

    if isSureToShut { try carryOver.carry() }
    let value: Value
    do { value = try change() } catch  where carryOver.isCarried {
      notify(.carriedForNothing(carryOver.opened))
      throw error
    }
    do { try carryOver.check() } catch {
      throw KeyGateError(error).afterChange(done, to: carryOver)
    }
    let opened = carryOver.opened
    notify(carryOver.isCarried ? .carriedAcross(opened) : .stillOpensByTouch(opened))
    return value
  }

  /// Does `work` on the key, with no PIN.
  func ask<Value: Sendable>(_ work: @escaping KeyWork<Value>) throws -> Value {
    let held = provenKey?.credential
    return try session.race(on: node, mayBeTappedAgain: held != nil) { [node] key in
      try key.checkIsStill(node, holding: held)
      key.reportMatch()
      return try work(key)
    }
  }

  /// Does `work` with the key's PIN, which is asked for, counted and guarded like any other.
  func withPIN<Value: Sendable>(_ work: @escaping VerifiedWork<Value>) throws -> Value {
    let proven = provenKey
    return try session.attempt(on: node, mayBeTappedAgain: proven != nil) { [node] key in
      try key.checkIsStill(node, holding: proven?.credential)
      key.reportMatch()
      return try key.pausingForPIN(as: proven.map(PINRecipient.proven) ?? .beingChanged, work)
    }
  }

  /// Keeps `list` true. The key has changed already, so a failure to note that is passed over.
  func note(_ ability: KeyAbility, isPresent: Bool) {
    guard let key = provenKey, key.has(ability) != isPresent else { return }
    let order: [KeyAbility] = [.pin, .fingerprint, .secrets]
    let known = order.filter { $0 == ability ? isPresent : key.has($0) }.map(\.rawValue)
    let unknown = key.abilities.filter { !order.map(\.rawValue).contains($0) }
    try? session.engine.keys.update { keyring in
      keyring.changeKeys { if $0.id == key.id { $0.abilities = known + unknown } }
    }
  }
}

extension KeyGateError {
  fileprivate func afterChange(_ done: String, to carryOver: CarryOver) -> Self {
    var error = Self(
      code,
      "\(done), but it was not checked that it still opens \(carryOver.opened.text). \(message)",
      hint: "Try them now. If the key no longer opens them, `keygate secret recover FILE` "
        + "and `keygate age recover FILE` do, with the recovery key.")
    error.attempts = attempts
    return error
  }
}
