import Glibc
import KeyGateOS
import KeyGateSimulator
import KeyGateTestSupport

/// Leases against `pass`, and what the agent costs while it holds one.
func measureAgent() throws {
  let small = try Lease(secrets: 10)
  let large = try Lease(secrets: 10000)
  try leasedRead(small, large)
  try idleAgent()
  try parallelMake()
}

/// A terminal that has a lease on one secret of its vault.
private struct Lease {
  private static let calls = 20

  let desk: Desk
  let shell: Child

  init(secrets count: Int, at desk: Desk? = nil) throws {
    self.desk = try desk ?? Desk()
    if desk == nil { try self.desk.enroll() }
    try self.desk.makeVault()
    try self.desk.home.write(
      ".env", (1...count).map { "S\($0)=\(String(repeating: "x", count: 40))\n" }.joined())
    try self.desk.succeed(["secret", "import", ".env"])
    shell = try self.desk.launch(["sh"], columns: 200)
    try run("keygate unlock --for 1h --secret S7")
  }

  func run(_ command: String) throws {
    try shell.type("\(command); echo ended $? >/dev/tty\n").awaits("ended 0")
  }

  /// The time of one call of `command`.
  func cost(of command: String) throws -> [Double] {
    let loop = "(for n in $(seq \(Self.calls)); do \(command) >/dev/null || exit; done)"
    return [try time { try run(loop) } / Double(Self.calls)]
  }
}

/// pass gets its fastest case: a Curve25519 key with no passphrase, and no umockdev in its way.
private func leasedRead(_ small: Lease, _ large: Lease) throws {
  try small.run(
    "(unset LD_PRELOAD; gpg --batch --passphrase '' --quick-gen-key bench future-default && pass init bench "
      + "&& pass generate S7 40)")
  defer { try? small.run("gpgconf --kill all") }
  let results = try interleave([
    { try small.cost(of: "LD_PRELOAD= pass show S7") },
    { try small.cost(of: "keygate secret get S7") },
    { try large.cost(of: "keygate secret get S7") },
  ]).map { $0[0] }
  let ratio = results[1] / results[0]
  row(
    "A leased `secret get`, against `pass show`",
    "\(results[1].text()) ms against \(results[0].text()) ms: \(ratio.text(2))", "0.6",
    verdict(ratio, atMost: 0.6))
  let apart = try interleave(
    rounds: 11,
    ["LD_PRELOAD= pass show S7", "keygate secret get S7"].map { command in
      {
        usleep(700_000)
        return [try time { try small.run("\(command) >/dev/null") }]
      }
    }
  ).map { $0[0] }
  row(
    "The same after a pause, with the agent idle",
    "\(apart[1].text()) ms against \(apart[0].text()) ms: \((apart[1] / apart[0]).text(2))", "0.6",
    verdict(apart[1] / apart[0], atMost: 0.6))
  let extra = results[2] - results[1]
  row(
    "A leased `secret get` from 10,000 secrets, against 10", "\(extra.text()) ms more", "1 ms",
    verdict(extra, atMost: 1))
}

/// Its fullest state: it has logind, a lease, a PIN that it has used, and a key to watch.
private func idleAgent() throws {
  let desk = try Desk()
  try desk.enroll { $0.pin = "1234" }
  let logind = try desk.startLogind()
  try desk.home.settings("remember-pin = 1h\nlock-on-removal = yes")
  let lease = try Lease(secrets: 10, at: desk)
  try lease.run(
    "keygate secret get S7 && keygate status | grep -c 'Lease\\|PIN of\\|locks the' | grep -x 3")
  guard let agent = desk.agent else { throw RigError(description: "no agent runs") }
  func sum(_ field: String, in files: [String]) -> Double {
    let lines = files.flatMap { textLines(of: contentsOfSmallFile($0) ?? []) }
    return lines.filter { $0.contains(field) }.compactMap { Double($0.filter(\.isNumber)) }.reduce(
      0, +)
  }
  func wakeUps() -> Double {
    sum(
      "ctxt_switches:",
      in: namesInFolder("/proc/\(agent)/task").map { "/proc/\(agent)/task/\($0)/status" })
  }
  sleep(6)
  let before = wakeUps()
  sleep(20)
  let count = wakeUps() - before
  row("The idle agent's wake-ups in 20 s", count.text(0), "0", verdict(count, atMost: 0))
  withExtendedLifetime((logind, lease)) {}
}

private func parallelMake() throws {
  let desk = try Desk()
  let key = try desk.enroll()
  key.configuration.touch = .after(.milliseconds(500))
  try desk.home.settings("queue = yes\ngrace = 5m")
  try desk.home.write("Makefile", "all: a b c d\na b c d:\n\tkeygate exec true\n")
  try desk.launch(["make", "-j4"], columns: 200).wait().require()
  row(
    "Touches for `make -j4` over four gated targets", "\(key.touchCount)", "1",
    verdict(Double(key.touchCount), atMost: 1))
}
