import KeyGateProof

extension OpenKey {
  package var settings: any KeySettings {
    get throws {
      guard let settings = authenticator.settings else { throw KeyGateError.keyUnresponsive }
      return settings
    }
  }

  /// Prompts for a finger until the sensor knows it. The person has `timeout` for each good sample.
  package func learnFinger(
    _ pin: Verification, timeout: Duration, onSample: (FingerprintSample) -> Void
  ) throws -> Fingerprint {
    try prompting(.fingerprint, isSureToBlink: true) { onWaiting in
      try settings.learnFinger(pin, sampleTimeout: timeout, onWaiting: onWaiting) { sample in
        if sample.advice == nil { report(.advanced) }
        onSample(sample)
      }
    }
  }
}
