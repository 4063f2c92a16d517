import Glibc
import KeyGate
import KeyGateOS
import KeyGateSimulator
import KeyGateTestSupport
import Testing

/// Debian's dunst, on a bus and a display of its own.
@Suite(.timeLimited, .needsDesk, .needs("dbus-daemon", "dbus-send", "dunst", "Xvfb"))
struct NoticeTests {
  let desk: Desk
  let key: VirtualKey
  let servers: [Child]
  /// It prints each notice that it gets.
  let dunst: Child

  init() throws {
    desk = try Desk()
    key = try desk.enroll()
    key.configuration.touch = .manual
    servers = [
      try desk.startBus(named: "session-bus", as: "DBUS_SESSION_BUS_ADDRESS"),
      try desk.startDisplay(),
    ]
    dunst = try desk.launch(["sh", "-c", "exec dunst -print >&2"])
    let ask =
      "dbus-send --print-reply --dest=org.freedesktop.DBus / org.freedesktop.DBus.GetNameOwner"
    try eventually("dunst") {
      try desk.shell("\(ask) string:org.freedesktop.Notifications").status == 0
    }
  }

  private func awaitNotices(_ count: Int) throws {
    try eventually("\(count) notices") {
      try desk.shell("dunstctl count displayed").out == "\(count)\n"
    }
  }

  @Test func oneNoticeFollowsTheRequestAndGoesWithIt() throws {
    key.unplug()
    let request = try desk.start("exec", "--wait", "--timeout", "10m", "--reason", "<b>&", "true")
    try dunst.awaits("summary: 'KeyGate: Plug in your security key'").awaits(
      "Reason: &lt;b&gt;&amp;")
    key.replug()
    try dunst.awaits("summary: 'KeyGate: Touch your security key'")
      .awaits("raw_icon set: true").awaits("urgency: CRITICAL")
    try awaitNotices(1)
    try key.awaitBlink()
    key.touch()
    try request.wait().ends(0)
    try awaitNotices(0)
  }

  @Test func itsButtonCancelsAtNoCost() throws {
    let request = try desk.start("unlock", "--timeout", "10m")
    try awaitNotices(1)
    try key.awaitBlink()
    try desk.shell("dunstctl action 0").ends(0)
    try request.wait().ends(1, "cancelled")
    try key.awaitCancel()
    try awaitNotices(0)
    #expect(try desk.attemptsLeft == 3)
  }

  @Test func anErrorTakesItsPlaceAndThenGoes() throws {
    try desk.run("unlock", "--timeout", "1").ends(1)
    try dunst.awaits("summary: 'KeyGate: Request failed'").awaits("2 attempts left")
      .awaits("while it blinks.'").awaits("urgency: NORMAL")
    #expect(try desk.shell("dunstctl count displayed").out != "2\n")
    try awaitNotices(0)
  }

  @Test func anErrorThatComesAtOnceNamesItsRequestApart() throws {
    key.unplug()
    try desk.run("unlock").ends(4)
    try dunst.awaits("No security key is attached").awaits("\n\nRequest: Unlock'")
  }

  @Test func theNextRequestClosesTheNoticeOfOneThatWasKilled() throws {
    let killed = try desk.start("unlock", "--timeout", "10m")
    try eventually("its record") {
      namesInFolder(desk.home["run/keygate"]).contains { $0.hasPrefix("notice-") }
    }
    killed.signal(SIGKILL)
    try killed.wait()
    try awaitNotices(1)
    key.configuration.touch = .now
    try desk.run("unlock").ends(0)
    try awaitNotices(0)
  }

  @Test func aSignalTakesItAway() throws {
    let request = try desk.start("unlock", "--timeout", "10m")
    try awaitNotices(1)
    request.signal(SIGTERM)
    #expect(try request.wait().status == -SIGTERM)
    try awaitNotices(0)
  }

  @Test func aDesktopThatHangsHoldsUpNoRequest() throws {
    servers[0].signal(SIGSTOP)
    key.configuration.touch = .now
    try desk.run("exec", "true").ends(0)
  }
}
