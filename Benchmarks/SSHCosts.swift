import KeyGateOS
import KeyGateSimulator
import KeyGateTestSupport

/// KeyGate's SSH agent against OpenSSH's, with one modelled key and a server on the loopback address.
func measureSSH() throws {
  for build in SSHDesk.Build.allCases {
    header("With the OpenSSH of \(build)", "Its agent", "KeyGate", "Target")
    for options in ["", "-O verify-required"] { try SSHRace(build, keyOptions: options).run() }
  }
}

private struct SSHRace {
  private static let login = "exec ssh db1 true"
  private static let commit = "exec git -C repo commit -q --allow-empty -m Subject"

  private let ssh: SSHDesk
  private let needsPIN: Bool
  /// OpenSSH's, then KeyGate's.
  private var sockets: [String] = []

  init(_ build: SSHDesk.Build, keyOptions: String) throws {
    needsPIN = !keyOptions.isEmpty
    ssh = try SSHDesk(build)
    try ssh.home.settings("remember-pin = 1h")
    try ssh.makeKey(".ssh/id", "-t ed25519-sk \(keyOptions)")
    try ssh.startServer("db1")
    try ssh.makeRepository()
    try ssh.startStockAgent()
    try ssh.require("ssh-add .ssh/id")
    sockets.append(ssh.desk.environment["SSH_AUTH_SOCK"]!)
    try ssh.startAgent()
    sockets.append(ssh.desk.environment["SSH_AUTH_SOCK"]!)
    ssh.key.configuration.latency = .benchmark
  }

  func run() throws {
    if needsPIN { try countPINs() }
    let kind = needsPIN ? "with the PIN" : "by touch"
    try compare("To blink, a login \(kind) (ms)", Self.login)
    try compare("To blink, a commit \(kind) (ms)", Self.commit)
    try compare("To blink, a commit \(kind), the key just plugged in (ms)", Self.commit) {
      try ssh.require(#"keygate lock; sed -i 's/"plug" : "/&earlier/' \#(Home.state)"#)
    }
  }

  private func countPINs() throws {
    try ssh.require(
      "cd repo; for n in 1 2 3 4 5; do echo $n >$n; git add $n; git commit -q --no-gpg-sign -m $n; done"
    )
    let counts = try sockets.map { socket in
      ssh.desk.environment["SSH_AUTH_SOCK"] = socket
      ssh.clear()
      try ssh.require("ssh db1 true && git -C repo rebase -q --force-rebase --root")
      return (pins: try ssh.pinsAsked, touches: ssh.key.touchCount)
    }
    let cells = counts.map { "\($0.pins) and \($0.touches)" }
    row(
      "PINs and touches for a login and a rebase of five signed commits", cells[0], cells[1],
      verdict(Double(counts[1].pins), atMost: 1))
  }

  private func compare(_ title: String, _ script: String, before: @escaping () throws -> Void = {})
    throws
  {
    let times = try interleave(
      sockets.map { socket in
        {
          try before()
          ssh.desk.environment["SSH_AUTH_SOCK"] = socket
          ssh.clear()
          let began = now()
          try ssh.require(script)
          return [ssh.key.record.blinkTimes[0].milliseconds - began]
        }
      }
    ).map { $0[0] }
    row(title, times[0].text(), times[1].text(), verdict(times[1], atMost: times[0]))
  }
}
