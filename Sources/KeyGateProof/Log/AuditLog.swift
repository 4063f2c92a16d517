import KeyGateOS

/// The log of approvals, refusals and key changes.
package struct AuditLog: Sendable {
  /// Past this, refusals go to a file of their own. They take no key, so a stream of them must not
  /// rotate approvals away.
  private static let sharedSize = 1 << 20
  /// Entries that come between a request and its approval take far less room than this leaves.
  private static let nearRotation = LogFile.rotationSize - (256 << 10)

  package let main: LogFile
  package let refusals: LogFile
  private let waitLimit: WaitLimit
  private let now: Store.Clock

  init(_ locations: Locations, waitLimit: WaitLimit, now: @escaping Store.Clock) {
    main = LogFile(newer: locations.log)
    refusals = LogFile(newer: locations.refusals)
    self.waitLimit = waitLimit
    self.now = now
  }

  /// Every file that the log can have.
  package static func files(at locations: Locations) -> [PrivateFile] {
    [locations.log, locations.refusals].flatMap { [$0, LogFile(newer: $0).older] }
  }

  /// Refuses, before any key is asked, when an approval could not be logged.
  package func checkCanRecord() throws { _ = try main.size() }

  /// A fresh challenge for `request`, which also covers every entry so far.
  func challenge(for request: Request) throws -> Challenge {
    let position = try locked {
      let head = try main.head()
      let isNearRotation = try head.isInOlderFile || main.size() >= Self.nearRotation
      return LogPosition(
        head: head.hash, isNearRotation: isNearRotation, refusalsHead: try refusals.head().hash)
    }
    return try challenge(for: request, at: position)
  }

  /// An approval that cannot be logged is refused.
  func record(_ proof: Proof, as key: KeyRecord) throws {
    let event = proof.challenge.ssh == nil ? LogEvent.approved : .signed
    var record = LogRecord(event: event.rawValue, time: proof.challenge.time)
    record.key = key.name
    record.keyID = key.id
    record.request = proof.challenge
    record.assertion = proof.answer.assertion
    record.rememberedPIN = proof.answer.usedRememberedPIN ? true : nil
    try locked { try main.append(record) }
  }

  /// Records an event that no key signs.
  package func record(
    _ event: LogEvent, key: String? = nil, request: Request? = nil, detail: String? = nil
  ) throws {
    var record = LogRecord(event: event.rawValue, time: Int64(now().wall))
    record.key = key
    record.request = try request.map { try challenge(for: $0, at: nil) }
    record.detail = detail
    try locked {
      let isSetApart = try [.refused, .lockout].contains(event) && main.size() >= Self.sharedSize
      try (isSetApart ? refusals : main).append(record)
    }
  }

  /// Best effort: the request has failed already, and its own error says more.
  func recordRefusal(of request: Request, _ error: KeyGateError) {
    // After a full wait for the folder's lock, a second would outlast the timeout.
    guard error.code != .storeUnwritable else { return }
    try? record(.refused, request: request, detail: error.code.rawValue)
    recordLockout(after: error)
  }

  /// Does nothing unless that failure began a lockout.
  package func recordLockout(after error: KeyGateError) {
    guard let attempts = error.attemptsAfterFailure, attempts.isLockedOut else { return }
    let scope = attempts.isForBackground ? ", of programs with no terminal" : ""
    try? record(.lockout, detail: "for \(attempts.lockout.clockText)\(scope)")
  }

  private func challenge(for request: Request, at position: LogPosition?) throws -> Challenge {
    try Challenge(
      request, nonce: randomBytes(32), time: Int64(now().wall), log: position)
  }

  private func locked<Value>(_ body: () throws -> Value) throws -> Value {
    try main.newer.folder.locked(within: waitLimit, body)
  }
}
