import KeyGateEnrollment
import KeyGateKeys
import KeyGateProof
import KeyGateStore

extension KeyGateContext {
  /// The enrolled keys.
  public func keys() async throws(KeyGateError) -> [EnrolledKey] {
    try await perform { try KeyManager($0.engine).list() }
  }

  /// Enrols the attached key that is not enrolled yet. If a key is enrolled already, it must
  /// approve first. The new key joins the vault where it can.
  /// - Parameters:
  ///   - name: The default is the product's name.
  ///   - policy: The least that the new credential will ever accept.
  @discardableResult
  public func enroll(name: String? = nil, policy: Policy = .touch) async throws(KeyGateError)
    -> Enrollment
  {
    try await enroll(name: name, policy: policy, with: EnrollmentExtras()).enrollment
  }

  /// The same for `keygate setup` and `--everywhere`, which save touches by joining steps.
  package func enroll(name: String?, policy: Policy?, with extras: EnrollmentExtras)
    async throws(KeyGateError) -> FinishedEnrollment
  {
    try await perform { call in
      var extras = extras
      extras.otherKeys = call.engine.locations.account?.ownKeys ?? call.knownSystemKeys?.keys ?? []
      return try KeyEnroller(call.engine)
        .enroll(name: name, policy: policy, extras: extras, for: call.caller())
    }
  }

  /// Has an enrolled key approve an enrolment that is to follow, unless `earlier` still holds.
  package func approveEnrollment(name: String?, unless earlier: EnrollmentApproval?)
    async throws(KeyGateError) -> EnrollmentApproval
  {
    try await perform {
      try KeyEnroller($0.engine).approve(name: name, unless: earlier, for: $0.caller())
    }
  }

  /// What each attached key says of itself, or why it cannot be asked. With `onlyNew`, being
  /// enrolled is such a reason.
  package func attachedKeys(onlyNew: Bool) async throws(KeyGateError) -> [SurveyResult<KeyInfo>] {
    try await perform { call in
      let enrolled = onlyNew ? try KeyEnroller(call.engine).ownKeys() : []
      return try call.engine.survey(call.cancellation, isCardWanted: onlyNew) { device in
        if let key = try device.match(among: enrolled)?.namedKey {
          throw KeyGateError.alreadyEnrolled(key.name)
        }
        return device.info
      }
    }
  }

  /// Renames a key. No key is asked.
  public func renameKey(_ name: String, to newName: String) async throws(KeyGateError) {
    try await perform { try KeyManager($0.engine).rename(name, to: newName) }
  }

  /// Removes a key, from the vault too, once an enrolled key approves.
  @discardableResult
  public func removeKey(_ name: String) async throws(KeyGateError) -> Removal {
    try await perform {
      try KeyManager($0.engine).remove(name, for: $0.caller())
    }
  }

  /// The same, with a question first if the key approves its own removal.
  package func removeKey(
    _ name: String, beforeRemovingApprover ask: @escaping @Sendable () async throws -> Void
  )
    async throws(KeyGateError) -> Removal
  {
    try await perform { call in
      try KeyManager(call.engine).remove(name, for: call.caller()) {
        try call.awaitAnswer(by: nil, ask)
      }
    }
  }

  /// Forgets every key, with no approval, as `keygate reset` does. The vault stays, and then opens
  /// only with its recovery key. A lockout stays too.
  /// - Returns: The paths that unreadable files were set aside at.
  @discardableResult
  public func reset() async throws(KeyGateError) -> [String] {
    try await perform { try KeyManager($0.engine).reset() }
  }

  /// Reads this user's credentials from a pam_u2f file. Nothing is changed.
  /// - Parameter path: Nil is where pam_u2f looks by default.
  public func readU2FKeys(atPath path: String? = nil) async throws(KeyGateError) -> U2FKeys {
    try await perform { try U2FKeys(at: path, for: $0.engine.locations, timeout: timeout) }
  }

  /// Enrols credentials from pam_u2f, all or none. If a key is enrolled already, it must approve.
  /// - Parameters:
  ///   - keys: What ``readU2FKeys(atPath:)`` returned.
  ///   - origin: The `origin` option on pam_u2f's line.
  @discardableResult
  public func importKeys(_ keys: U2FKeys, origin: String = U2FKeys.defaultOrigin)
    async throws(KeyGateError) -> [ImportedKey]
  {
    try await perform { try U2FImporter($0.engine).enroll(keys, origin: origin, for: $0.caller()) }
  }
}
