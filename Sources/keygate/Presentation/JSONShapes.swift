import KeyGate

// The fields of `--json` are a public contract: add to them, and change none.

struct ErrorJSON: Encodable {
  let code: KeyGateError.Code
  let message: String
  let hint: String

  init(_ error: KeyGateError) {
    code = error.code
    message = error.message
    hint = error.hint
  }
}

/// What `list`, `log` and `doctor` print when they cannot answer.
struct FailureJSON: Encodable { let error: ErrorJSON }

struct KeyJSON: Encodable {
  let name: String
  let model: String
  let policy: Policy
  let abilities: [KeyAbility]
  let opensVault: Bool
  let opensVaultUnverified: Bool
  let proven: Bool
  let enrolledAt: Int
  let lastUsed: Nullable<Int>
  let attached: Bool?

  init(_ key: EnrolledKey, attached: Bool? = nil) {
    name = key.name
    model = key.model
    policy = key.policy
    abilities = key.abilities
    opensVault = key.opensVault
    self.attached = attached
    opensVaultUnverified = key.opensVaultUnverified
    proven = key.isProven
    enrolledAt = Int(exactly: key.enrolledAt.timeIntervalSince1970) ?? 0
    lastUsed = Nullable(key.lastUsed.flatMap { Int(exactly: $0.timeIntervalSince1970) })
  }
}

/// A field that is always present, and `null` when it has no value.
struct Nullable<Value: Encodable>: Encodable {
  let value: Value?
  init(_ value: Value?) { self.value = value }

  func encode(to encoder: any Encoder) throws {
    var container = encoder.singleValueContainer()
    try container.encode(value)
  }
}

extension Run {
  /// Under `--json`, a failure of `body` prints an object too.
  func answering<Value>(
    orElse failure: @CommandActor (KeyGateError) async -> some Encodable = {
      FailureJSON(error: ErrorJSON($0))
    },
    _ body: @CommandActor () async throws -> Value
  ) async throws -> Value {
    do { return try await body() } catch {
      if invocation.has(.json) { try Output.json(await failure(KeyGateError(error))) }
      throw error
    }
  }
}
