import Glibc
import KeyGateOS
import KeyGateSimulator
import KeyGateTestSupport

/// A machine in private namespaces with Debian's pcscd, vsmartcard's reader, both root services and
/// the users of `Tests/private-users`. `keygate-sim` is its one card, whose PIN is 4711.
final class ReaderMachine {
  let desk: Desk
  private let services: Child

  init() throws {
    desk = try Desk()
    try desk.home.script(
      "boot",
      """
      set -e
      mount -t tmpfs none /etc/pam.d
      echo auth required /run/programs/pam_keygate.so >/etc/pam.d/touch
      echo auth required /run/programs/pam_keygate.so policy=verify >/etc/pam.d/verify
      printf '#!/bin/sh\\necho 4711' | install /dev/stdin /run/bin/askpass
      /run/programs/keygate-sim --card --pin 4711 --unplugged --socket /run/sim &
      /run/programs/keygated &
      /run/programs/keygate-rulesd &
      until [ -S /run/keygate/socket ] && [ -S /run/sim ]; do sleep 0.01; done
      echo booted >&2
      wait
      """)
    services = try desk.launch([
      "\(repository)/Tests/private-users", Desk.programs, "\(repository)/Tests/with-reader", "boot",
    ]).awaits("booted")
  }

  func start(_ script: String, as user: String = "alice", onTerminal: Bool = false) throws -> Child
  {
    let enter = ["nsenter", "--target", "\(services.id)", "--mount"]
    let home = user == "root" ? "/run/root" : "/var/home/\(user)"
    let become = [
      "setpriv", "--reuid", user, "--regid", user, "--init-groups", "env", "--ignore-environment",
      "--chdir=/", "HOME=\(home)", "PATH=/run/programs:/run/bin:/usr/bin:/bin", "TERM=xterm",
      "XDG_RUNTIME_DIR=/run/user/61001", "KEYGATE_SIM=/run/sim",
    ]
    let askpass = onTerminal ? [] : ["KEYGATE_ASKPASS=/run/bin/askpass"]
    return try desk.launch(
      enter + become + askpass + ["sh", "-c", script], columns: onTerminal ? 200 : nil)
  }

  @discardableResult
  func card(_ action: String) throws -> String {
    try start("keygate-sim \(action)", as: "root").wait().require().out
  }

  var touches: Int {
    get throws { try card("status").firstMatch(of: /touches=(\d+)/).flatMap { Int($0.1) } ?? -1 }
  }

  /// Lays the card on the reader, or lifts it, and returns once pcscd has noticed.
  func setCard(isLying: Bool) throws {
    try card(isLying ? "plug" : "unplug")
    try eventually("pcscd's notice") {
      try start("keygate doctor --report", as: "bob").wait().out.contains("PC/SC, applet")
        == isLying
    }
  }

  /// Runs a script for a person who taps the card again and again, until it ends.
  func runTapping(_ script: String, as user: String = "alice") throws -> Outcome {
    let child = try start(script, as: user)
    var lastTap = ContinuousClock.now
    try eventually("the end of \(script): \(child.err)") {
      if .now - lastTap > .milliseconds(2500) {
        try card("tap")
        lastTap = .now
      }
      return child.hasEnded
    }
    return try child.wait()
  }
}
