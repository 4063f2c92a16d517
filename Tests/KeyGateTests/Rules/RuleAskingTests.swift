import Glibc
import KeyGateOS
import KeyGateSimulator
import KeyGateTestSupport
import Testing

@Suite(.timeLimited, .needsDesk, .needsRoot, .needs("age")) struct RuleAskingTests {
  let machine: RuleMachine
  var key: VirtualKey { machine.key }

  init() throws {
    machine = try RuleMachine()
    try machine.allow("say", script: "echo ran", arguments: "{word}", "argument word = .*")
  }

  private func startApprove() throws -> Child {
    try machine.start("exec keygate approve", onTerminal: true).awaits("will appear here")
  }

  @Test func approveShowsTheWholeRequestAndTakesThePIN() throws {
    let approve = try startApprove()
    let word = String(repeating: "x", count: 3000)
    // The caller cannot send the request somewhere else.
    let caller = try machine.start(
      "XDG_RUNTIME_DIR=$HOME keygate run --policy verify say \(word)end")
    try approve.awaits("Run the rule \"say\" as deploy").awaits("Command: /run/bin/say \(word)end")
      .awaits("Secrets: prod/token").awaits("Caller: alice, through keygate").awaits("[y/N]")
    #expect(key.touchCount == 0 && !key.isBlinking)
    try approve.type("y\n").awaits("PIN for main").type("9999\n").awaits("Wrong PIN")
    try approve.awaits("PIN for main").type("4711\n").awaits("Approved.")
    try caller.wait().ends(0, "ran")
  }

  @Test func aNoThereRunsNothing() throws {
    let approve = try startApprove()
    let caller = try machine.start("keygate run say '\u{1b}[2J'")
    try approve.awaits("[y/N]").type("n\n")
    #expect(try caller.wait().ends(125, "was refused").out.isEmpty && key.touchCount == 0)
    #expect(!approve.screen.contains("\u{1b}[2J"))
  }

  @Test func aCallerWithATerminalIsShownThereToo() throws {
    let approve = try startApprove()
    let caller = try machine.start("keygate run --policy verify say a", onTerminal: true)
    try approve.awaits("Command: /run/bin/say a")
    try caller.awaits("PIN for main").type("4711\n").wait().ends(0, "ran")
    #expect(try !approve.awaits("Approved.").screen.contains("[y/N]"))
  }

  @Test(.needs("dbus-daemon", "dbus-send", "dunst", "Xvfb"))
  func theNoticeShowsTheRequestAndItsButtonCancels() throws {
    let display = try machine.desk.startDisplay()
    let dunst = try machine.start(
      """
      export DISPLAY=\(machine.desk.environment["DISPLAY"]!) DBUS_SESSION_BUS_ADDRESS=unix:path=$XDG_RUNTIME_DIR/bus
      dbus-daemon --session --nofork --address=$DBUS_SESSION_BUS_ADDRESS &
      until [ -S $XDG_RUNTIME_DIR/bus ]; do sleep 0.01; done
      exec dunst -print >&2
      """)
    defer { withExtendedLifetime(display) {} }
    let bus = "export DBUS_SESSION_BUS_ADDRESS=unix:path=$XDG_RUNTIME_DIR/bus;"
    let ask =
      "dbus-send --print-reply --dest=org.freedesktop.DBus / org.freedesktop.DBus.GetNameOwner"
    try eventually("dunst: \(dunst.err)") {
      try machine.run("\(bus) \(ask) string:org.freedesktop.Notifications").status == 0
    }
    key.configuration.touch = .manual
    let caller = try machine.start("DBUS_SESSION_BUS_ADDRESS=unix:path=/none keygate run say a")
    try dunst.awaits("as deploy").awaits("/run/bin/say a").awaits("prod/token").awaits("alice")
    try key.awaitBlink()
    try eventually("the notice") { try machine.run("\(bus) dunstctl count displayed").out == "1\n" }
    try machine.run("\(bus) dunstctl action 0").ends(0)
    #expect(try caller.wait().ends(125, "cancelled").out.isEmpty)
  }

  @Test func endingTheDisplayCancelsTheRequest() throws {
    key.configuration.touch = .manual
    let caller = try machine.start("keygate run say a")
    try key.awaitBlink()
    let display = try #require(
      machine.descendants.first { ProcessStatus(of: $0)?.name == "keygate" })
    try machine.run("kill -KILL \(display)").ends(0)
    try caller.wait().ends(125, "cancelled")
    try key.awaitCancel()
  }

  @Test func withNowhereToAskForThePINItSaysWhereItCould() throws {
    try machine.run("keygate run --policy verify say a").ends(125, "`keygate approve`")
    try machine.run(
      "printf '#!/bin/sh\\necho 4711' >pin; chmod +x pin; KEYGATE_ASKPASS=$PWD/pin keygate run --policy verify say a"
    ).ends(0, "ran")
  }

  @Test(.needsDBusMock, .needs("dbus-daemon", "dbus-send"))
  func aDialogOnTheDesktopAsksAgainAfterAWrongPIN() throws {
    try machine.asRoot(
      "mount -t tmpfs -o mode=755 none /usr/local/bin; install /dev/stdin /usr/local/bin/pinentry-gnome3",
      input: "#!/bin/sh\nif grep -q 'SETERROR Wrong'; then echo D 4711; else echo D 0000; fi\n")
    // The user's systemd, which says where the desktop is.
    let manager = """
      BUS_NAME, MAIN_OBJ = 'org.freedesktop.systemd1', '/org/freedesktop/systemd1'
      MAIN_IFACE, SYSTEM_BUS = BUS_NAME + '.Manager', False
      def load(mock, _): mock.AddProperty(MAIN_IFACE, 'Environment', ['DISPLAY=:none'])
      """
    let bus = "export DBUS_SESSION_BUS_ADDRESS=unix:path=$XDG_RUNTIME_DIR/bus;"
    let desktop = try machine.start(
      """
      \(bus) cat >manager.py; dbus-daemon --session --nofork --address=$DBUS_SESSION_BUS_ADDRESS &
      until [ -S $XDG_RUNTIME_DIR/bus ]; do sleep 0.01; done
      exec /usr/bin/python3 -m dbusmock --template ./manager.py
      """, input: manager)
    let ask =
      "dbus-send --print-reply --dest=org.freedesktop.systemd1 /org/freedesktop/systemd1 org.freedesktop.DBus.Peer.Ping"
    try eventually("the manager: \(desktop.err)") { try machine.run("\(bus) \(ask)").status == 0 }
    try machine.run("keygate run --policy verify say a").ends(0, "Wrong PIN", "ran")
    #expect(key.pinCount == 2)
  }

  @Test func threeFailuresLockTheUsersRootHeldStore() throws {
    key.configuration.touch = .decline
    for _ in 0..<3 { try machine.run("keygate run say a").ends(125) }
    key.configuration.touch = .now
    try machine.run("keygate run say a").ends(125, "Locked for")
    try machine.run("keygate secret list --system --user alice", as: "root").ends(3)
  }

  @Test func askingAndWithdrawingAgainAndAgainEndsInALockout() throws {
    key.configuration.touch = .manual
    for _ in 0..<8 {
      let caller = try machine.start("exec keygate run say a")
      try key.awaitBlink()
      caller.signal(SIGKILL)
      try machine.awaitRest()
    }
    try machine.run("keygate run say a").ends(125, "Locked for")
  }

  @Test func aSecondRequestIsRefusedAndTakesNoTouchMeantForTheFirst() throws {
    key.configuration.touch = .manual
    let first = try machine.start("keygate run say a")
    try key.awaitBlink()
    try machine.run("keygate run say b").ends(125, "Another request")
    key.touch()
    try first.wait().ends(0, "ran")
  }

  @Test func theKeyIsFreeForOthersWhileApproveAsks() throws {
    let approve = try startApprove()
    let caller = try machine.start("keygate run say a")
    try approve.awaits("[y/N]")
    try machine.asRoot("keygate enroll --system --user bob")
    try approve.type("y\n")
    try caller.wait().ends(0, "ran")
  }
}
