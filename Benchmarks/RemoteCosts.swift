import Glibc
import KeyGateSimulator
import KeyGateTestSupport

/// What `keygate ssh` adds to a login, and an approval to the network, with a server on the loopback address.
func measureRemote() throws {
  let desk = try Desk()
  try desk.plug()
  let server = try Server("db1", reachedFrom: desk)
  try server.setUp()
  let trips = try server.run("hostile between count 'sudo true'").require().err.ranges(
    of: "round trip"
  ).count
  row(
    "Round trips for an approval through `keygate ssh`", "\(trips)", "2",
    verdict(Double(trips), atMost: 2))

  desk.environment["LD_PRELOAD"] = nil
  let shared = [
    "-oControlMaster=auto", "-oControlPersist=20", "-oControlPath=\(desk.home["shared"])",
  ]
  for (name, flags) in [("a new connection", []), ("a shared connection", shared)] {
    let results = try interleave(
      rounds: 61,
      [["ssh"], [Desk.keygate, "ssh"]].map { program in
        let command = program + ["-F", "ssh_config"] + flags + ["db1", "true"]
        return { [try time { try desk.launch(command).wait().require() }] }
      })
    let extra = results[1][0] - results[0][0]
    row(
      "`keygate ssh host true` over `ssh host true`, \(name)",
      "\(extra.text()) ms more than \(results[0][0].text()) ms", "15 ms", verdict(extra, atMost: 15)
    )
  }
}
