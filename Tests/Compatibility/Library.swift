// All that `import KeyGate` gave at the last release. Tests/Install/run compiles this, alone in its
// module, in an outside package. Add to it at each release, and never change what is here.

import KeyGate

/// Compiles only if the property can be read, with exactly this type.
func read<Root, Value>(_: KeyPath<Root, Value>, _: Value.Type) {}

/// Compiles only if the property can be set too.
func write<Root, Value>(_: WritableKeyPath<Root, Value>, _: Value.Type) {}

func context(_ context: KeyGateContext) async throws(KeyGateError) {
  let _: any Sendable.Type = KeyGate.KeyGateContext.self
  let _: () -> KeyGateContext = KeyGateContext.init
  write(\KeyGateContext.timeout, Duration?.self)
  write(\KeyGateContext.waitsForKey, Bool.self)
  write(\KeyGateContext.onProgress, (@Sendable (AuthenticationProgress) -> Void).self)
  write(\KeyGateContext.pinProvider, (@Sendable (PINRequest) async -> SecretBytes?)?.self)
  read(\KeyGateContext.vault, Vault.self)
  let _: BiometryType = await context.biometryType

  let _: (Policy) async -> Bool = context.canEvaluatePolicy(_:)
  let _: (Policy) async throws(KeyGateError) -> Availability = context.availability(for:)
  let _: (Policy, String) async throws(KeyGateError) -> Approval =
    context.evaluatePolicy(_:localizedReason:)
  let _: () async throws(KeyGateError) -> AttemptStatus = context.attemptStatus
  let _: () async throws(KeyGateError) -> Void = context.lock
  let _: () async throws(KeyGateError) -> [EnrolledKey] = context.keys
  let _: (String?, Policy) async throws(KeyGateError) -> Enrollment = context.enroll(name:policy:)
  let _: (String, String) async throws(KeyGateError) -> Void = context.renameKey(_:to:)
  let _: (String) async throws(KeyGateError) -> Removal = context.removeKey(_:)

  // Defaults, and results that may be dropped.
  _ = try await context.availability()
  try await context.evaluatePolicy(.touch, localizedReason: "")
  try await context.enroll()
  try await context.removeKey("")
}

func vault(_ vault: Vault) async throws(KeyGateError) {
  typealias Keep = @Sendable (SecretBytes) throws -> Void
  let _: any Sendable.Type = KeyGate.Vault.self
  let _: (Policy?, @escaping Keep) async throws(KeyGateError) -> Void =
    vault.create(policy:keepRecoveryKey:)
  let _: () async throws(KeyGateError) -> [String] = vault.names
  let _: (String, String) async throws(KeyGateError) -> SecretBytes = vault.get(_:localizedReason:)
  let _: ([String], String) async throws(KeyGateError) -> [String: SecretBytes] =
    vault.get(_:localizedReason:)
  let _: (String, SecretBytes) async throws(KeyGateError) -> Void = vault.set(_:to:)
  let _: (String) async throws(KeyGateError) -> Void = vault.remove(_:)
  let _: (String) async throws(KeyGateError) -> [String] = vault.importDotEnv(atPath:)
  let _: () async throws(KeyGateError) -> String = vault.addKey
  let _: (@escaping Keep) async throws(KeyGateError) -> Void =
    vault.renewRecoveryKey(keepRecoveryKey:)
  let _: (SecretBytes) async throws(KeyGateError) -> String = vault.recover(with:)

  try await vault.create { _ in }
  try await vault.importDotEnv(atPath: "")
  try await vault.addKey()
  try await vault.recover(with: SecretBytes(""))
}

@MainActor func manager(_ manager: AuthenticationManager) async {
  let _: any (AnyObject & Sendable).Type = KeyGate.AuthenticationManager.self
  let _: any (Hashable & Sendable).Type = AuthenticationManager.State.self
  let _: @MainActor (Policy, String, KeyGateContext) -> AuthenticationManager =
    AuthenticationManager.init(policy:reason:context:)
  read(\AuthenticationManager.state, AuthenticationManager.State.self)
  read(\AuthenticationManager.remainingAttempts, Int.self)
  read(\AuthenticationManager.isAuthenticating, Bool.self)
  read(\AuthenticationManager.remainingLockTime, Duration.self)
  read(\AuthenticationManager.errorMessage, String?.self)
  read(\AuthenticationManager.progress, AuthenticationProgress?.self)
  let _: @MainActor () async -> Bool = manager.authenticate
  let _: @MainActor (() -> Void, (KeyGateError) -> Void) async -> Void =
    manager.authenticate(onSuccess:onFailure:)
  let _: @MainActor () async -> Void = manager.lock

  await AuthenticationManager().authenticate()
  // A new state would break a caller's switch.
  switch manager.state {
  case .start, .success, .failure, .locked: break
  }
}

func results() {
  let _: any (Equatable & Sendable).Type = KeyGate.Approval.self
  read(\Approval.keyName, String.self)
  read(\Approval.isVerified, Bool.self)

  let _: any (Equatable & Sendable).Type = KeyGate.AttemptStatus.self
  read(\AttemptStatus.remaining, Int.self)
  read(\AttemptStatus.lockout, Duration.self)
  read(\AttemptStatus.isLockedOut, Bool.self)

  let _: any Sendable.Type = KeyGate.Availability.self
  read(\Availability.obstacle, KeyGateError?.self)
  read(\Availability.biometryType, BiometryType.self)
  read(\Availability.attempts, AttemptStatus.self)
  read(\Availability.keys, [EnrolledKey].self)
  read(\Availability.attachedKeyNames, [String].self)

  let _: any (Equatable & Sendable).Type = KeyGate.EnrolledKey.self
  read(\EnrolledKey.name, String.self)
  read(\EnrolledKey.model, String.self)
  read(\EnrolledKey.policy, Policy.self)
  read(\EnrolledKey.abilities, [KeyAbility].self)
  read(\EnrolledKey.opensVault, Bool.self)

  let _: any Sendable.Type = KeyGate.Enrollment.self
  read(\Enrollment.key, EnrolledKey.self)
  read(\Enrollment.vaultObstacle, KeyGateError?.self)

  let _: any Sendable.Type = KeyGate.Removal.self
  read(\Removal.keyName, String.self)
  read(\Removal.rewroteVault, Bool.self)

  let _: any (Equatable & Sendable).Type = KeyGate.PINRequest.self
  read(\PINRequest.keyName, String.self)
  read(\PINRequest.triesLeft, Int.self)
}

func enumerations(_ error: KeyGateError) {
  let _: any (CaseIterable & Codable & Comparable & Hashable & Sendable).Type = KeyGate.Policy.self
  let _: any RawRepresentable<String> = Policy.touch
  let _: [Policy] = [
    .touch, .verify, .fingerprint, .deviceOwnerAuthentication,
    .deviceOwnerAuthenticationWithBiometrics,
  ]
  let _: Bool = Policy.touch < .verify

  let _: any (Hashable & Sendable).Type = KeyGate.BiometryType.self
  let _: [BiometryType] = [.none, .touch, .pin, .fingerprint]

  let _: any (Codable & Hashable & Sendable).Type = KeyGate.KeyAbility.self
  let _: any RawRepresentable<String> = KeyAbility.pin
  let _: [KeyAbility] = [.pin, .fingerprint, .secrets]

  let _: any (Equatable & Sendable).Type = KeyGate.AuthenticationProgress.self
  read(\AuthenticationProgress.message, String.self)
  let _: [AuthenticationProgress] = [
    .insertKey(error), .touch, .fingerprint, .chooseKey, .pin, .retrying(error), .queued(error),
    .lockedOut(remaining: Duration.zero),
  ]
}

func errors() {
  let _: any (CustomStringConvertible & Equatable & Error).Type = KeyGate.KeyGateError.self
  read(\KeyGateError.code, KeyGateError.Code.self)
  read(\KeyGateError.message, String.self)
  read(\KeyGateError.hint, String.self)
  read(\KeyGateError.attempts, AttemptStatus?.self)
  read(\KeyGateError.description, String.self)
  read(\KeyGateError.errorDescription, String?.self)
  read(\KeyGateError.recoverySuggestion, String?.self)

  let _: any (CaseIterable & Codable & Hashable & Sendable).Type = KeyGateError.Code.self
  let _: any RawRepresentable<String> = KeyGateError.Code.timedOut
  let _: [KeyGateError.Code] = [
    .timedOut, .declined, .wrongPIN, .fingerprintMismatch, .invalidAssertion, .counterWentBack,
    .cancelled, .pinUnavailable, .pinMalformed, .pinTriesLow, .alreadyEnrolled, .notFound,
    .conflict, .limitExceeded, .invalidInput, .noVault, .ageMissing, .needsRoot, .systemFailure,
    .usage, .invalidSettings, .lockedOut, .noKey, .permissionDenied, .keyBusy, .promptBusy,
    .unplugged, .keyUnresponsive, .keyFault, .policyUnsupported, .pinNotSet, .pinChangeRequired,
    .pinBlockedUntilReplug, .pinBlocked, .fingerprintBlocked, .secretsUnsupported, .vaultOutOfReach,
    .nothingEnrolled, .keyNotEnrolled, .storeUnreadable, .storeUnsafe, .storeTooNew,
    .storeUnwritable,
  ]
}

func secretBytes(_ secret: SecretBytes, _ bytes: some Collection<UInt8>) throws {
  let _: any (AnyObject & Sendable).Type = KeyGate.SecretBytes.self
  let _: (String) -> SecretBytes = SecretBytes.init(_:)
  _ = SecretBytes(bytes)
  read(\SecretBytes.count, Int.self)
  read(\SecretBytes.unprotectedText, String.self)
  let _: Int = secret.withUnsafeBytes { (buffer: UnsafeRawBufferPointer) in buffer.count }
  let _: Int = try secret.withUnsafeBytes { _ in throw CancellationError() }
}
