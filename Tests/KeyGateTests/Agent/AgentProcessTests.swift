import Glibc
import KeyGate
import KeyGateMessages
import KeyGateOS
import KeyGateSimulator
import KeyGateTestSupport
import Testing

@Suite(.timeLimited, .needsDesk, .needs("age")) struct AgentProcessTests {
  let desk: Desk
  let key: VirtualKey

  init() throws {
    desk = try Desk()
    key = try desk.enroll()
    try desk.makeVault(["A": "leased-value", "B": "other-value"])
  }

  @Test func plainRequestsStartNone() throws {
    try desk.shell(
      "keygate unlock && keygate exec --secret A true && keygate status && keygate lock"
    ).ends(0)
    #expect(!namesInFolder(desk.home["run/keygate"]).contains { $0.hasPrefix("agent") })
  }

  /// Only root can read its memory.
  @Test(.enabled(if: geteuid() == 0))
  func itKeepsTheNamedValuesInLockedMemoryAndNothingElseOfTheVault() throws {
    let shell = try Shell(at: desk, with: key)
    try shell.touches("keygate unlock --for 1h --secret A && keygate secret get A")
    let agent = try #require(desk.agent)
    let script = """
      grep VmLck /proc/\(agent)/status
      awk '$2 ~ /^rw/ { print $1 }' /proc/\(agent)/maps | while IFS=- read -r from to; do
        dd if=/proc/\(agent)/mem bs=4096 skip=$((0x$from / 4096)) count=$(((0x$to - 0x$from) / 4096)) 2>/dev/null
      done | grep -aoE '[a-z]+-value|AGE-SECRET-KEY-1' | grep -E '^(leased|other|AGE)'
      """
    let lines = try desk.shell(script).ends(0).out.split(separator: "\n")
    #expect(!lines[0].contains(" 0 kB"))
    #expect(lines.dropFirst() == ["leased-value"])
  }

  @Test(.needs("strace", "setpriv")) func itsUsersOtherProgramsCannotTraceIt() throws {
    let drop = geteuid() == 0 ? "setpriv --bounding-set=-all --inh-caps=-all" : ""
    let holder = try desk.launch([
      "sh", "-c", "\(drop) keygate unlock --for 1h --secret A >&2; sleep 600",
    ])
    try holder.awaits("Leased")
    let agent = try #require(desk.agent)
    try desk.shell("\(drop) cat /proc/\(agent)/mem").ends(1, "Permission denied")
    try desk.shell("\(drop) strace -p \(agent)").ends(1, "not permitted")
    try desk.shell("strace -o /dev/null \(Desk.programs)/keygate-agent").ends(1, "being traced")
  }

  @Test(.needs("prlimit", "setpriv")) func whatCannotBeKeptOutOfSwapIsNotKept() throws {
    let drop = geteuid() == 0 ? "setpriv --bounding-set=-all --inh-caps=-all" : ""
    try desk.shell("prlimit --memlock=0 \(drop) keygate unlock --for 1h --secret A; exit $?").ends(
      1, "out of swap")
    #expect(try desk.run("status", "--json").json.leases?.isEmpty == true)
  }

  @Test func itExitsWhenItsProgramIsReplaced() throws {
    try desk.shell("mkdir own && cp \(Desk.keygate) \(Desk.programs)/keygate-agent own/").ends(0)
    let shell = try Shell(at: desk, with: key)
    try shell.touches("own/keygate unlock --for 1h --secret A")
    let agent = desk.agent
    try desk.shell("install \(Desk.programs)/keygate-agent own/").ends(0)
    try desk.awaitEnd(of: agent)
    #expect(try shell.touches("own/keygate secret get A") == 1)
  }

  @Test func aMissingAgentCostsNoTouch() throws {
    key.clearRecord()
    try desk.shell(
      "mkdir own && cp \(Desk.keygate) own/ && own/keygate unlock --for 1h --secret A; exit $?"
    )
    .ends(1, "`keygate-agent` was not found")
    #expect(key.touchCount == 0)
  }

  @Test func garbageEndsOnlyItsOwnConnection() throws {
    let shell = try Shell(at: desk, with: key)
    try shell.touches("keygate unlock --for 1h --secret A")
    var random = Seeded(state: 12)
    for round in 0..<200 {
      let channel = try #require(desk.connectToAgent())
      let body = (0..<round).map { _ in UInt8.random(in: 0...255, using: &random) }
      let bytes = (round.isMultiple(of: 2) ? [0, 0, 0, 1, 0, 0, 0, UInt8(round)] : []) + body
      send(channel.socket.raw, bytes, bytes.count, Int32(MSG_NOSIGNAL))
      channel.hangUp()
    }
    #expect(try shell.touches("keygate secret get A") == 0)
  }

  @Test(.enabled(if: geteuid() == 0), .needs("setpriv", "perl"))
  func aChannelRefusesAnotherUser() throws {
    let socket = UserSocket(named: "test", in: PrivateFolder(path: desk.home["run"]))
    let listener = try #require(try socket.listen())
    let connect =
      "socket(S, AF_UNIX, SOCK_STREAM, 0); connect(S, sockaddr_un('run/test.socket')) or die"
    let asStranger = "setpriv --reuid=65534 --inh-caps=+dac_override --ambient-caps=+dac_override"
    try desk.shell("\(asStranger) perl -MSocket -e \(connect.shellQuoted)").ends(0)
    #expect(listener.accept() == nil)
    try desk.shell("perl -MSocket -e \(connect.shellQuoted)").ends(0)
    #expect(listener.accept() != nil)
  }
}
