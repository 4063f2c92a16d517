import KeyGateSimulator
import KeyGateTestSupport

/// What an approval adds to the network's traffic, with a server on the loopback address.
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
}
