import KeyGateSimulator
import KeyGateTestSupport
import Testing

/// The virtual key's fingers and alwaysUv, as `fido2-token` drives them.
@Suite(.timeLimited, .needsDesk, .needs("fido2-token")) struct PeerSettingsTests {
  private func manageFingers(
    with tool: String, _ kind: VirtualKey.Kind, _ command: VirtualKey.BioCommand
  ) async throws {
    let bench = try PeerBench {
      $0.kind = kind
      $0.pin = "1234"
      $0.fingerprint = .notEnrolled
      $0.sensor.commands = [command]
      $0.sensor.nextSamples = [0, 1]
    }
    func token(_ words: String..., pin: String = "1234") async throws -> Outcome {
      try await bench.run([tool] + words + [bench.node], typing: [pin])
    }
    #expect(try await token("-S", "-e", pin: "0000").err.contains("FIDO_ERR_PIN_INVALID"))
    try await token("-S", "-e").ends(0, "Sample ok", "Sample too high", "1 sample left")
    let id = try #require(
      try await token("-L", "-e").ends(0).out.split(separator: " ").dropFirst().first)
    try await token("-S", "-e", "-i", String(id), "-n", "thumb").ends(0)
    try await token("-L", "-e").ends(0, "\(id) thumb")
    try await token("-I").ends(0, "sensor type: 1 (touch)", "max samples: 4")
    #expect(bench.key.configuration.fingerprint == .match)
    try await token("-D", "-e", "-i", String(id)).ends(0)
    #expect(bench.key.configuration.fingerprint == .notEnrolled)
  }

  @Test(arguments: [VirtualKey.Kind.ctap20, .ctap21])
  func thePreviewsCommand(kind: VirtualKey.Kind) async throws {
    try await manageFingers(with: "fido2-token", kind, .preview)
  }

  /// Debian 12's libfido2 knows only the preview's.
  @Test(.needsConda) func theCommandOfCTAP21() async throws {
    try await manageFingers(with: "\(Desk.condaPrograms)/fido2-token", .ctap21, .standard)
  }

  @Test func alwaysUv() async throws {
    let bench = try PeerBench { $0.pin = "1234" }
    try await bench.run(["fido2-token", "-S", "-u", bench.node], typing: ["1234"]).ends(0)
    #expect(bench.key.configuration.alwaysUv)
    try await bench.run(["fido2-token", "-D", "-u", bench.node], typing: ["1234"]).ends(0)
    #expect(!bench.key.configuration.alwaysUv)
  }
}
