import Glibc
import KeyGate
import KeyGateSimulator
import KeyGateTestSupport
import Testing

/// python-dbusmock's logind, on a bus of its own.
@Suite(.timeLimited, .needsDesk, .needs("dbus-daemon", "dbus-send"), .needsDBusMock)
struct LogindTests {
  private static let mock = "org.freedesktop.DBus.Mock"
  private static let session = "org.freedesktop.login1.Session"

  let desk: Desk
  let key: VirtualKey
  let servers: [Child]

  init() throws {
    desk = try Desk()
    key = try desk.enroll { $0.pin = "1234" }
    servers = try desk.startLogind()
  }

  /// dbus-send cannot spell an array of variants.
  private func announceSleep(_ isStarting: Bool) throws {
    try python(
      "/org/freedesktop/login1",
      "EmitSignal('org.freedesktop.login1.Manager', 'PrepareForSleep', 'b', [\(isStarting ? "True" : "False")]"
    )
  }

  private func python(_ path: String, _ call: String) throws {
    let code =
      "import dbus; dbus.SystemBus().get_object('org.freedesktop.login1', '\(path)').\(call), dbus_interface='\(Self.mock)')"
    try desk.launch(["/usr/bin/python3", "-c", code]).wait().ends(0)
  }

  private var locks: Int {
    get throws {
      try desk.home.read("calls").split(separator: "\n").count { $0.hasSuffix(" Lock") }
    }
  }

  private func awaitWatch(_ name: String?) throws {
    try eventually("a watch on \(name ?? "no key")") {
      try desk.run("status", "--json").json.watchedKey == name
    }
  }

  @Test(arguments: ["lock", "hint", "suspend", "logout", "bus"])
  func leavingEndsPINsAndWindows(how: String) throws {
    try desk.home.settings("remember-pin = 1h")
    let shell = try Shell(at: desk, with: key)
    try shell.touches("setsid -w keygate unlock --policy verify && keygate unlock --for 1h")
    let agent = desk.agent
    try desk.shell("\(Desk.callLogind)/session/other \(Self.session).Lock").ends(0)
    #expect(try shell.touches("keygate exec true && keygate status", printing: "remembered") == 0)

    switch how {
    case "bus": servers[0].signal(SIGKILL)
    case "lock": try desk.shell("\(Desk.callLogind)/session/own \(Self.session).Lock").ends(0)
    case "hint":
      try desk.shell("\(Desk.callLogind)/session/own \(Self.session).SetLockedHint boolean:true")
        .ends(0)
    case "suspend": try announceSleep(true)
    default:
      try python(
        "/org/freedesktop/login1/session/own",
        "UpdateProperties('\(Self.session)', {'State': 'closing'}")
    }
    try desk.awaitEnd(of: agent)
    #expect(try shell.touches("keygate exec true") == 1)
  }

  @Test(arguments: ["manager", "background"])
  func theLastSSHLogoutForgetsThePINWhileASessionOfNoPersonRemains(kind: String) throws {
    let sessions = "/org/freedesktop/login1/session"
    for name in ["ssh", "rest"] {
      try python(
        "/org/freedesktop/login1", "AddSession('\(name)', 'seat0', \(geteuid()), 'me', True")
    }
    try python("\(sessions)/rest", "UpdateProperties('\(Self.session)', {'Class': '\(kind)'}")
    // The template gives every session a seat, which these do not have.
    let rows = ["ssh", "rest"].map { "('\($0)', \(geteuid()), 'me', '', '\(sessions)/\($0)')" }
    try python(
      "/org/freedesktop/login1",
      "AddMethod('org.freedesktop.login1.Manager', 'ListSessions', '', 'a(susso)', \"ret = [\(rows.joined(separator: ", "))]\""
    )
    try desk.home.settings("remember-pin = 1h")
    try desk.run("unlock", "--policy", "verify").ends(0)
    #expect(try desk.run("status", "--json").json.rememberedPins?.count == 1)
    let agent = desk.agent
    try python("\(sessions)/ssh", "UpdateProperties('\(Self.session)', {'State': 'closing'}")
    try desk.awaitEnd(of: agent)
  }

  @Test func suspendWaitsForTheAgent() throws {
    let shell = try Shell(at: desk, with: key)
    try shell.touches("keygate unlock --for 1h")
    try desk.shell("\(Desk.callLogind) org.freedesktop.login1.Manager.ListInhibitors").ends(
      0, "KeyGate", "delay")
  }

  @Test func pullingTheKeyLocksAndAnotherDeviceDoesNot() throws {
    try desk.home.settings("lock-on-removal = yes")
    let stranger = try desk.plug()
    try desk.run("unlock").ends(0)
    try awaitWatch("main")
    stranger.unplug()
    try awaitWatch("main")
    key.unplug()
    try awaitWatch(nil)
    #expect(try locks == 1)

    // The key is known again with no request, as after the screen was unlocked through PAM.
    stranger.replug()
    key.replug()
    try awaitWatch("main")
    key.unplug()
    try awaitWatch(nil)
    #expect(try locks == 2 && key.touchCount == 1)
  }

  @Test func theWatchSurvivesANewStoreAndASlipInTheSettings() throws {
    try desk.shell("rm -r .local").ends(0)
    try desk.home.settings("lock-on-removal = yes")
    try desk.run("enroll", "--name", "main").ends(0)
    try awaitWatch("main")
    let agent = desk.agent
    try desk.shell(
      "cd .config/keygate; mv config old; sleep 0.05; cp old config; sleep 0.2; echo slip >>config; sleep 1.5"
    )
    #expect(desk.agent == agent)
    key.unplug()
    try eventually("a lock") { try locks == 1 }
  }

  @Test func aKeyThatGoesDuringSuspendLocksNothing() throws {
    try desk.home.settings("lock-on-removal = yes")
    try awaitWatch("main")
    try announceSleep(true)
    try eventually("the agent's leave to sleep") {
      try !desk.shell("\(Desk.callLogind) org.freedesktop.login1.Manager.ListInhibitors").out
        .contains(
          "KeyGate")
    }
    key.unplug()
    try announceSleep(false)
    try awaitWatch(nil)
    key.replug()
    try awaitWatch("main")
    #expect(try locks == 0)
  }

  @Test func doctorSaysWhenNothingListens() throws {
    try desk.home.settings("lock-on-removal = yes")
    // A namespace of processes hides the desktop of whoever runs the test.
    let alone = "unshare --map-current-user --pid --fork --mount-proc sh -c"
    try desk.shell("\(alone) 'keygate doctor'").ends(1, "may lock nothing", "xss-lock")
    try desk.shell("cp /bin/sleep xss-lock; \(alone) './xss-lock 60 & sleep 0.2; keygate doctor'")
      .ends(0, "xss-lock locks the screen")
  }
}
