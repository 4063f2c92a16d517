import FoundationEssentials
import Glibc
import KeyGate
import KeyGateOS
import KeyGateProcess
import KeyGateSimulator
import KeyGateTestSupport

/// KeyGate's own time and memory, on a key that answers at once.
func measureCosts() throws {
  try replyToCommand()
  try fullStore()
  try wrapper()
  try junkLog()
  try secrets()
}

private func replyToCommand() throws {
  let desk = try Desk()
  let key = try desk.enroll()
  key.configuration.latency = .benchmark
  let results = try interleave([
    {
      let started = Double(try desk.run("exec", "date", "+%s.%N").require().out.trimmed)! * 1000
      let wallToMonotonic = now() - Moment.now().wall * 1000
      return [started + wallToMonotonic - key.record.lastReplyTime!.milliseconds]
    },
    { [try syncTime(in: desk.home.path)] },
  ])
  let total = results[0][0]
  let sync = results[1][0]
  row(
    "From the key's reply to the command starting",
    "\(total.text()) ms, of which \(sync.text()) ms sync",
    "10 ms beyond sync", verdict(total - sync, atMost: 10))
}

/// The three syncs of an approval: the new state, its folder, and the log.
private func syncTime(in folder: String) throws -> Double {
  let draft = try Descriptor(open("\(folder)/draft", O_WRONLY | O_CREAT, 0o600))
  let log = try Descriptor(open("\(folder)/log", O_WRONLY | O_CREAT | O_APPEND, 0o600))
  let directory = try Descriptor(open(folder, O_RDONLY))
  for file in [draft, log] { try writeAll(String(repeating: "x", count: 600), to: file.raw) }
  let first = time { fsync(draft.raw) }
  rename("\(folder)/draft", "\(folder)/state")
  return first + time { _ = (fsync(directory.raw), fdatasync(log.raw)) }
}

private func fullStore() throws {
  let small = try Desk()
  let large = try Desk()
  for desk in [small, large] { try desk.enroll() }
  try large.addAbsentKeys(63)
  try large.shell(
    "line=$(grep approved \(Home.log)); yes \"$line\" | head -c 4000000 | tee \(Home.log).1 >\(Home.log); sync"
  ).require()
  let results = try interleave(
    rounds: 61, [small, large].map { desk in { [try time { try desk.run("unlock").require() }] } })
  let extra = results[1][0] - results[0][0]
  row(
    "64 keys and a full log, against 1 key and none", "\(extra.text()) ms more", "5 ms",
    verdict(extra, atMost: 5))
}

/// A script costs more than a compiled program, since it may be a shim and so its call is recorded.
private func wrapper() throws {
  let desk = try Desk()
  try desk.home.script("script", "")
  let programs = [
    ("printenv", "/usr/bin/printenv", "a program"), ("script", "bin/script", "a script"),
  ]
  for (name, _, _) in programs {
    try desk.succeed(["wrap", name, "--when", "never", "--match", "rollout restart", "--match=-rf"])
  }
  desk.environment["LD_PRELOAD"] = nil
  let calls = 200
  for (name, path, kind) in programs {
    let results = try interleave(
      rounds: 7,
      [path, ".local/share/keygate/bin/\(name)"].map { program in
        let script = "for n in $(seq \(calls)); do \(program) HOME || exit; done"
        return { [try time { try desk.shell(script).require() } / Double(calls)] }
      })
    let extra = results[1][0] - results[0][0]
    row(
      "An ungated call of \(kind) through a wrapper", "\(extra.text(2)) ms more", "3 ms",
      verdict(extra, atMost: 3))
  }
}

private func junkLog() throws {
  let desk = try Desk()
  try desk.home.write(Home.log, String(repeating: "x\n", count: 8_000_000))
  let run = try desk.launch(["/usr/bin/time", "-f", "%M", Desk.keygate, "log"]).wait().require()
  let peak = Double(run.err.split(separator: "\n").last!)! / 1024
  row(
    "Peak memory of `log`, on 16 MB of junk", "\(peak.text()) MiB", "64 MiB",
    verdict(peak, atMost: 64))
}

private func secrets() throws {
  let desks = try [1000, 10000].map { count in
    let desk = try Desk()
    let key = try desk.enroll()
    try desk.makeVault()
    try desk.home.write(
      ".env", (1...count).map { "SECRET_\($0)=\(String(repeating: "x", count: 40))\n" }.joined())
    try desk.succeed(["secret", "import", ".env"])
    key.configuration.latency = .benchmark
    return desk
  }
  let plain = { [try time { try desks[0].run("exec", "true").require() }] }
  let results = try interleave(
    [plain]
      + desks.map { desk in
        { [try time { try desk.run("exec", "--secret", "SECRET_7", "true").require() }] }
      })
  let few = results[1][0] - results[0][0]
  let many = results[2][0] - results[0][0]
  row(
    "`exec --secret` over `exec`, 10,000 secrets against 1,000",
    "\(many.text()) ms more against \(few.text()) ms more", "10 times",
    verdict(many, atMost: few * 10))
}
