import CFido2
import FoundationEssentials
import Glibc
import KeyGateOS
import KeyGateProof

extension FidoDevice: KeySettings {
  /// Several times what any sensor asks for.
  private static let sampleLimit = 100
  /// A process must end within a second of Ctrl-C.
  private static let timeToUndo = Duration.milliseconds(600)

  var settings: (any KeySettings)? { self }

  /// `fido_bio_dev_get_template_array`.
  func fingerprints(_ pin: Verification) throws -> [Fingerprint] {
    var list = fido_bio_template_array_new()
    defer { fido_bio_template_array_free(&list) }
    guard list != nil else { throw SystemError(ENOMEM) }
    do { try callWithNoTouch(pin) { fido_bio_dev_get_template_array(handle, list, $0) } } catch let
      status as FidoStatus where status.code == FIDO_ERR_INVALID_OPTION
    {
      // That is how CTAP says that there is none.
      return []
    }
    return (0..<fido_bio_template_array_count(list)).map {
      Self.fingerprint(in: fido_bio_template(list, $0))
    }
  }

  /// `fido_bio_dev_enroll_begin`, then `fido_bio_dev_enroll_continue`.
  func learnFinger(
    _ pin: Verification, sampleTimeout: Duration, onWaiting: @escaping OnWaiting,
    onSample: (FingerprintSample) -> Void
  ) throws -> Fingerprint {
    var progress = fido_bio_enroll_new()
    defer { fido_bio_enroll_free(&progress) }
    guard progress != nil else { throw SystemError(ENOMEM) }
    let milliseconds = UInt32(sampleTimeout / .milliseconds(1))
    return try withTemplate(of: nil) { template in
      do {
        try call(with: pin, onWaiting: onWaiting) {
          fido_bio_dev_enroll_begin(handle, template, progress, milliseconds, $0)
        }
        // The samples that follow are all part of the request that had the PIN.
        defer { pinStatus = .accepted }
        var taken = 0
        for _ in 0..<Self.sampleLimit {
          let sample = try Self.sample(in: progress, after: taken)
          taken = sample.taken
          onSample(sample)
          guard sample.remaining > 0 else { return Self.fingerprint(in: template) }
          try call(with: .none, onWaiting: onWaiting) { _ in
            fido_bio_dev_enroll_continue(handle, template, progress, milliseconds)
          }
        }
        throw KeyGateError.tooManySamples
      } catch {
        forgetUnfinished(template, pin)
        throw (error as? FidoStatus)?.code == FIDO_ERR_FP_DATABASE_FULL
          ? KeyGateError.sensorIsFull : error
      }
    }
  }

  /// `fido_bio_dev_set_template_name`.
  func rename(_ finger: Fingerprint, to name: String, _ pin: Verification) throws {
    try withTemplate(of: finger) { template in
      try FidoStatus.check(fido_bio_template_set_name(template, name))
      try callWithNoTouch(pin) { fido_bio_dev_set_template_name(handle, template, $0) }
    }
  }

  /// `fido_bio_dev_enroll_remove`.
  func remove(_ finger: Fingerprint, _ pin: Verification) throws {
    try withTemplate(of: finger) { template in
      try callWithNoTouch(pin) { fido_bio_dev_enroll_remove(handle, template, $0) }
    }
  }

  /// `fido_dev_toggle_always_uv`.
  func toggleAlwaysUv(_ pin: Verification) throws {
    try callWithNoTouch(pin) { fido_dev_toggle_always_uv(handle, $0) }
  }

  /// Best effort: a key that is pulled out drops an unfinished finger by itself.
  private func forgetUnfinished(_ template: OpaquePointer, _ verification: Verification) {
    link.state.cleaningUp(within: Self.timeToUndo) {
      try? call { fido_bio_dev_enroll_cancel(handle) }
      // The last sample can win against a cancel. A template has an id only once the PIN was right.
      guard case .pin(let pin) = verification, fido_bio_template_id_len(template) > 0 else {
        return
      }
      try? call { pin.withCString { fido_bio_dev_enroll_remove(handle, template, $0) } }
    }
  }

  private func withTemplate<Result>(
    of finger: Fingerprint?, _ body: (OpaquePointer) throws -> Result
  ) throws -> Result {
    var template = fido_bio_template_new()
    defer { fido_bio_template_free(&template) }
    guard let template else { throw SystemError(ENOMEM) }
    if let id = finger?.id {
      try FidoStatus.check(fido_bio_template_set_id(template, Array(id), id.count))
    }
    return try body(template)
  }

  private static func fingerprint(in template: OpaquePointer?) -> Fingerprint {
    Fingerprint(
      id: Data(fido_bio_template_id_ptr(template), fido_bio_template_id_len(template)),
      name: fido_bio_template_name(template).map { String(cString: $0) } ?? "")
  }

  private static func sample(in progress: OpaquePointer?, after taken: Int) throws
    -> FingerprintSample
  {
    let status = Int32(fido_bio_enroll_last_status(progress))
    guard status != FIDO_BIO_ENROLL_FP_EXISTS else { throw KeyGateError.fingerIsKnown }
    guard status != FIDO_BIO_ENROLL_FP_DATABASE_FULL else { throw KeyGateError.sensorIsFull }
    let advice = FingerprintSample.advice(for: status)
    return FingerprintSample(
      taken: advice == nil ? taken + 1 : taken,
      remaining: Int(fido_bio_enroll_remaining_samples(progress)), advice: advice)
  }
}

extension KeyGateError {
  fileprivate static let fingerIsKnown = Self(
    .conflict, "The key knows that finger already. Nothing was added.", hint: "Use another finger.")
  fileprivate static let sensorIsFull = Self(
    .limitExceeded, "The key has no room for another finger.",
    hint: "See `keygate fingerprint list`, and free one with `keygate fingerprint remove NAME`.")
  fileprivate static let tooManySamples = Self(
    .keyFault, "The sensor could not learn that finger. Nothing was added.",
    hint: "Wipe the sensor, and try another finger.")
}
