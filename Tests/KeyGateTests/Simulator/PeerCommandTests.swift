import Foundation
import KeyGate
import KeyGateTestSupport
import Testing

@Suite(.timeLimited, .needsDesk, .needs("fido2-token", "fido2-cred"))
struct PeerCommandTests {
  private func simulate(_ options: String..., script: String) async throws -> Outcome {
    try await Peer.run([Peer.simulator] + options + ["--", "sh", "-c", script])
  }

  @Test func itEndsAsItsCommandDoesAndLeavesNothingBehind() async throws {
    for (ending, status) in [("exit 42", 42), ("kill -TERM $$", -SIGTERM)] {
      let outcome = try await simulate(script: "echo $UMOCKDEV_DIR; echo $KEYGATE_SIM; \(ending)")
      #expect(outcome.status == status)
      #expect(outcome.lines.map { access($0, F_OK) } == [-1, -1])
    }
    #expect(try await Peer.run([Peer.simulator, "--", "/no/such/command"]).status == 127)
  }

  @Test func aSignalSentToItReachesTheCommand() async throws {
    let script =
      "trap 'keygate-sim status; exit 7' INT; kill -INT $PPID; for i in $(seq 300); do sleep 0.1; done"
    let outcome = try await simulate(script: script)
    #expect(outcome.status == 7 && outcome.out.hasPrefix("key=1 plugged=yes"))
  }

  @Test func keysArePluggedAndUnpluggedByHand() async throws {
    let script = """
      list() { echo keys: $(fido2-token -L | cut -d: -f1); }
      list; keygate-sim plug; list; keygate-sim unplug 1; list; keygate-sim plug 3 || echo $?
      """
    #expect(
      try await simulate("--keys", "2", "--unplugged", script: script).lines == [
        "keys:", "keys: /dev/hidraw0 /dev/hidraw1", "keys: /dev/hidraw1", "2",
      ])
  }

  @Test func aKeyIsTouchedByHand() async throws {
    let script = """
      keygate-sim touch || echo idle
      keygate-sim set touch manual
      printf '%s\\n' \(PeerBench.random()) example.org user AA== |
        fido2-cred -M /dev/hidraw0 >/dev/null &
      keygate-sim wait; keygate-sim status; keygate-sim touch; wait $! && keygate-sim status 1
      """
    #expect(
      try await simulate(script: script).lines == [
        "idle", "key=1 plugged=yes blinking=yes touches=0 pins=0 pin_tries=8 node=/dev/hidraw0",
        "key=1 plugged=yes blinking=no touches=1 pins=0 pin_tries=8 node=/dev/hidraw0",
      ])
  }

  @Test func optionsShapeTheKey() async throws {
    let info = try await simulate(
      "--kind=ctap2.0", "--pin", "1234", "--fingerprint", "--latency",
      script: "fido2-token -I /dev/hidraw0")
    #expect(info.lines.contains("version strings: U2F_V2, FIDO_2_0"))
    #expect(
      info.lines.contains("options: nork, up, uv, noplat, clientPin, userVerificationMgmtPreview"))
    #expect(
      try await Peer.run([Peer.simulator, "--version"]).lines == ["keygate-sim \(keyGateVersion)"])
  }

  @Test(arguments: [
    ["--keys", "x"], ["--touch", "soon"], ["--pin"], ["--colour"], ["ls"], ["status"],
  ])
  func wrongUsageExits2(arguments: [String]) async throws {
    let outcome = try await Peer.run([Peer.simulator] + arguments)
    #expect(outcome.status == 2 && outcome.err.hasPrefix("keygate-sim: error: "))
  }
}
