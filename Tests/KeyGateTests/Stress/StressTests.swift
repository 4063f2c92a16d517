import FoundationEssentials
import Glibc
import KeyGateOS
import KeyGateSimulator
import KeyGateTestSupport
import Testing

/// `make stress` sets KEYGATE_STRESS for the full counts.
@Suite(.timeLimited, .needsDesk) struct StressTests {
  private let isFull = ProcessInfo.processInfo.environment["KEYGATE_STRESS"] != nil
  private let desk: Desk

  init() throws { desk = try Desk() }

  @Test(.needs("age")) func killsAtRandomMomentsLoseNoKeySecretOrChargedAttempt() throws {
    var random = Seeded(state: 11)
    try desk.home.settings("attempts = 10")
    let key = try desk.enroll { $0.pin = "1234" }
    try desk.makeVault(["KEPT": "kept", "CHANGING": "0"], "--policy", "touch")
    try desk.answerPIN("0000")
    var names = ["main"]
    var value = "0"
    var kills = 0
    var round = 0
    // Each command's usual length, so that the kills fall all over it on any machine.
    var spans = [0.05, 0.05, 0.05]

    while kills < (isFull ? 1000 : 60) {
      round += 1
      let kind = round % 3
      let spare = kind == 0 ? try desk.plug() : nil
      let command = [
        ["enroll", "--name", "spare\(round)"], ["unlock", "--policy", "verify"],
        ["secret", "set", "CHANGING"],
      ][kind]
      key.replug()
      key.pinTriesLeft = 8
      key.clearRecord()
      let child = try desk.launch([Desk.keygate] + command, input: Array("\(round)".utf8))
      usleep(UInt32(spans[kind] * Double.random(in: 0...1e6, using: &random)))
      child.signal(SIGKILL)
      let status = try child.wait().status
      spans[kind] *= status == -SIGKILL ? 1.03 : 0.85
      if status == -SIGKILL { kills += 1 } else { try #require(status == (kind == 1 ? 1 : 0)) }
      spare?.unplug()

      let state = try desk.run("status", "--json").ends(0).json
      if key.pinCount > 0 { try #require(state.attemptsRemaining == 9, "round \(round)") }
      let now = try #require(state.keys).map(\.name)
      let added = kind == 0 ? names + ["spare\(round)"] : names
      try #require(now == added || (now == names && status != 0), "round \(round)")
      let secrets = try desk.run(
        "exec", "--secret", "KEPT", "--secret", "CHANGING", "printenv", "KEPT", "CHANGING"
      ).ends(0).out
      let written = kind == 2 ? "\(round)" : value
      try #require(
        secrets == "kept\n\(written)\n" || (secrets == "kept\n\(value)\n" && status != 0),
        "round \(round)")
      names = now
      value = secrets.split(separator: "\n").last.map(String.init) ?? ""
      if names.count > 4 { try desk.succeed(["remove", names.removeLast()]) }
    }
    try desk.run("log", "--verify").ends(0)
  }

  @Test func sixtyFourProcessesGetThreeAttemptsBetweenThem() throws {
    let key = try desk.enroll()
    key.configuration.touch = .decline
    // Each tries again for as long as it is only told that another holds the prompt.
    let crowd = try (0..<64).map { _ in
      try desk.launch([
        "sh", "-c",
        "while keygate unlock; status=$?; [ $status = 4 ]; do sleep 0.2; done; exit $status",
      ])
    }
    let statuses = try crowd.map { try $0.wait().status }
    #expect(statuses.sorted() == [1, 1, 1] + [Int32](repeating: 3, count: 61))
    #expect(key.record.commands.count { $0 == .getAssertion } == 3)
  }

  @Test(.needs("unshare", "pamtester"), .needsPAMModule) func theServiceStaysFlat() throws {
    let key = try desk.plug()
    try desk.home.script(
      "scene",
      """
      set -e
      echo "auth required \(Desk.programs)/pam_keygate.so" >/etc/pam.d/stress
      keygate enroll --system >&2
      \(Desk.programs)/keygated & service=$!
      trap 'kill $service' EXIT
      until [ -S /run/keygate/socket ]; do sleep 0.01; done
      for batch in $(seq \(isFull ? 102 : 6)); do
        pamtester stress root $(yes authenticate | head -n 100) >/dev/null 2>&1
        until grep -qx 'Threads:.1' /proc/$service/status; do sleep 0.01; done
        echo $(ls /proc/$service/fd | wc -l) $(grep RssAnon /proc/$service/status | tr -dc 0-9)
        echo "batch $batch" >&2
      done
      """)
    let scene = try desk.launch(["\(repository)/Tests/private-system", "scene"])
    for batch in 1...(isFull ? 102 : 6) { try scene.awaits("batch \(batch)\n") }
    // The first two batches let the allocator and the crypto library settle.
    let samples = try scene.wait().ends(0).out.split(separator: "\n").dropFirst()
      .map { $0.split(separator: " ").map { Int($0)! } }
    let first = try #require(samples.first)
    let last = try #require(samples.last)
    print(
      "keygated after \(key.touchCount - 2) authentications: descriptors and KiB went from \(first) to \(last)"
    )
    #expect(key.touchCount - 2 == (isFull ? 10200 : 600))
    #expect(last[0] == first[0] && last[1] - first[1] < 512)
  }
}
