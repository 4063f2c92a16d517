import Glibc
import KeyGate
import KeyGateSimulator
import KeyGateTestSupport

/// How soon KeyGate reacts, as the worst of several runs, and what waiting costs.
func measureReactions() throws {
  let desk = try Desk()
  try desk.home.settings("attempts = 10")
  let key = try desk.enroll { $0.pin = "1234" }
  key.configuration.touch = .manual
  key.configuration.latency = .benchmark

  func worst(_ name: String, limit: Double, _ sample: () throws -> Double) throws {
    let result = try (0..<9).map { _ in try sample() }.max()!
    row(
      name + ", worst of 9", "\(result.text(0)) ms", "\(limit.text(0)) ms",
      verdict(result, atMost: limit))
  }
  func interrupt(_ child: Child) throws -> Double {
    usleep(.random(in: 0..<150_000))
    return try time {
      child.signal(SIGINT)
      try child.wait().require(-SIGINT)
    }
  }

  try worst("Noticing a key with no udev event", limit: 250) {
    key.unplug()
    let child = try desk.onTerminal("unlock").awaits("Plug in")
    usleep(.random(in: 0..<150_000))
    key.clearRecord()
    let result = try time {
      key.replug()
      try eventually("a request") { !key.record.requests.isEmpty }
    }
    _ = try interrupt(child)
    return result
  }
  for (kind, name) in [(VirtualKey.Kind.u2f, "U2F"), (.ctap21, "FIDO2")] {
    key.configuration.kind = kind
    try worst("Ctrl-C during a touch, \(name)", limit: 200) {
      try interrupt(desk.onTerminal("unlock").awaits("Touch"))
    }
  }
  try worst("Ctrl-C at the PIN prompt", limit: 200) {
    try interrupt(desk.onTerminal("unlock", "--policy", "verify").awaits("PIN for"))
  }
  key.configuration.responsiveness = .busy
  try worst("Saying that the key is busy", limit: 2000) {
    try time { try desk.run("unlock").require(4) }
  }
  key.configuration.responsiveness = .normal

  for (name, status): (String, Int32) in [("a touch", 1), ("a key", 4)] {
    if status == 4 { key.unplug() }
    // The difference leaves start-up out.
    let times = try ["1", "11"].map { seconds in
      let usage = try desk.onTerminal("unlock", "--timeout", seconds).wait().require(status).usage
      return [usage.ru_utime, usage.ru_stime].reduce(0) {
        $0 + Double($1.tv_sec) + Double($1.tv_usec) / 1e6
      }
    }
    let share = (times[1] - times[0]) / 10 * 100
    row("Waiting for \(name)", "\(share.text(2))% of a core", "1%", verdict(share, atMost: 1))
  }
}
