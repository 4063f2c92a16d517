import KeyGateSimulator
import KeyGateTestSupport

/// The time of a sync, and the memory that a full vault takes.
func measureVault() throws {
  try syncTime()
  try fullVault()
}

/// `other` runs a command on a second machine.
private func twoMachines(importing lines: [String]) throws -> Desk {
  let desk = try Desk()
  try desk.enroll()
  try desk.makeVault()
  try desk.home.write(".env", lines.joined(separator: "\n"))
  try desk.home.script("other", #"HOME=$HOME/other exec "$@""#)
  try desk.shell("keygate secret import .env && keygate sync folder").require()
  return desk
}

/// Each side has a change for the other, so the sync reads two vaults and writes two.
private func syncTime() throws {
  let desk = try twoMachines(
    importing: (1...10000).map { "S\($0)=\(String(repeating: "x", count: 40))" })
  try desk.shell("other keygate sync folder").require()
  let times = try interleave([
    {
      try desk.shell("other keygate secret generate B && other keygate sync folder").require()
      let set = try time { try desk.run("secret", "set", "A", input: "\(now())").require() }
      return [set, try time { try desk.run("sync", "folder").require() }]
    }
  ])[0]
  let ratio = times[1] / times[0]
  row(
    "`sync` of 10,000 secrets, against `secret set`",
    "\(times[1].text()) ms against \(times[0].text()) ms: \(ratio.text(2))", "2",
    verdict(ratio, atMost: 2))
}

private func fullVault() throws {
  let value = String(repeating: "x", count: 1 << 20)
  let desk = try twoMachines(importing: (1...63).map { "V\($0)=\(value)" })
  let steps = [
    ("`secret get`", "", "secret get V1 >/dev/null"), ("`secret set`", "", "secret set V1 <value"),
    ("a first `sync`", "other", "sync folder"), ("a later `sync`", "", "sync folder"),
    ("`secret export`", "", "secret export >.env"), ("`secret import`", "", "secret import .env"),
  ]
  try desk.home.write("value", String(repeating: "y", count: 1 << 20))
  for (title, machine, command) in steps {
    let run = try desk.shell("\(machine) /usr/bin/time -f %M keygate \(command)").require()
    let peak = Double(run.err.split(separator: "\n").last!)! * 1024 / 1e6
    row(
      "Peak memory of \(title), on a 63 MiB vault", "\(peak.text(0)) MB", "200 MB",
      verdict(peak, atMost: 200))
  }
}
