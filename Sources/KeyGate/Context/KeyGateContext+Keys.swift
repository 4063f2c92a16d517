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
    try await perform {
      try KeyEnroller($0.engine).enroll(name: name, policy: policy, for: $0.caller()).enrollment
    }
  }

  /// The same for `keygate setup`, which saves touches by joining steps.
  package func enroll(with extras: EnrollmentExtras) async throws(KeyGateError)
    -> FinishedEnrollment
  {
    try await perform {
      try KeyEnroller($0.engine).enroll(name: nil, policy: .touch, extras: extras, for: $0.caller())
    }
  }

  /// What each attached key says of itself, or why it cannot be asked. With `onlyNew`, being
  /// enrolled is such a reason.
  package func attachedKeys(onlyNew: Bool) async throws(KeyGateError) -> [SurveyResult<KeyInfo>] {
    try await perform { call in
      let enrolled = onlyNew ? try KeyEnroller(call.engine).ownKeys() : []
      return try call.engine.source.survey(call.cancellation) { device in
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
