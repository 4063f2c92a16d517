import Glibc
import KeyGate
import KeyGateOS
import KeyGateSimulator
import KeyGateTestSupport

/// What the rule service adds to a command, for a rule with a secret.
func measureRules() throws {
  let machine = try RuleMachine()
  try replyToCommand(on: machine)
  try relay(on: machine)
}

private func rule(running command: String) -> String {
  "callers = alice\naccount = deploy\nsecret TOKEN = prod/token\nrun = \(command)"
}

private func replyToCommand(on machine: RuleMachine) throws {
  try machine.write(rule: "date", rule(running: "/usr/bin/date +%s.%N"))
  machine.key.configuration.latency = .benchmark
  defer { machine.key.configuration.latency = VirtualKey.Configuration().latency }
  let delay = try interleave([
    {
      let started = Double(try machine.run("keygate run date").require().out.trimmed)! * 1000
      let wallToMonotonic = now() - Moment.now().wall * 1000
      return [started + wallToMonotonic - machine.key.record.lastReplyTime!.milliseconds]
    }
  ])[0][0]
  row(
    "From the key's reply to a rule's command starting", "\(delay.text()) ms", "25 ms",
    verdict(delay, atMost: 25))
}

/// The clock runs from the command's first byte to the reader's last, so that the asking is left out.
private func relay(on machine: RuleMachine) throws {
  try machine.asRoot(
    """
    head -c 100000000 /dev/urandom | base64 | head -c 100000000 >/run/text
    echo '#!/bin/sh
    date +%s.%N >&2; exec cat /run/text' >/run/bin/print; chmod 755 /run/bin/print
    """)
  try machine.write(rule: "print", rule(running: "/run/bin/print"))
  let results = try interleave(
    rounds: 9,
    ["/run/bin/print", "keygate run print"].map { command in
      {
        let run = try machine.run("\(command) | { wc -c; date +%s.%N; }")
        let lines = try run.require().out.split(separator: "\n")
        guard lines[0] == "100000000" else { throw RigError(description: "\(run)") }
        return [100 / (Double(lines[1])! - Double(run.err.split(separator: "\n").last!)!)]
      }
    })
  let (plain, masked) = (results[0][0], results[1][0])
  row(
    "100 MB from a rule's command, masked, against a plain pipe",
    "\(masked.text(0)) and \(plain.text(0)) MB/s: \((plain / masked).text(2)) times as long",
    "3 times", verdict(plain / masked, atMost: 3))
}
