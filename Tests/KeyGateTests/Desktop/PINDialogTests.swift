import Glibc
import KeyGate
import KeyGateOS
import KeyGateSimulator
import KeyGateTestSupport
import Testing

@Suite(.timeLimited, .needsDesk) struct PINDialogTests {
  let desk: Desk
  let key: VirtualKey

  init() throws {
    desk = try Desk()
    key = try desk.enroll("main", "--policy", "verify") { $0.pin = "12%34" }
    desk.environment["KEYGATE_ASKPASS"] = nil
  }

  @Test(
    .needs("pinentry-gtk-2", "Xvfb", "xdotool"), arguments: [("type 12%34", 0), ("key Escape", 1)])
  func aRealPinentryAsks(keys: String, status: Int32) throws {
    let display = try desk.startDisplay()
    // Any that this machine prefers to the one under test.
    for kind in ["gnome3", "qt", "qt5"] { try desk.home.script("pinentry-\(kind)", "exit 1") }
    let request = try desk.start("unlock", "--reason", String(repeating: "%é", count: 300))
    try desk.shell(
      "xdotool search --sync --onlyvisible --name KeyGate windowfocus --sync && xdotool \(keys) && xdotool key Return"
    ).ends(0)
    try request.wait().ends(status)
    #expect(key.pinTriesLeft == 8)
    withExtendedLifetime(display) {}
  }

  @Test func theProgramsAreTriedInOrder() throws {
    for kind in ["qt", "qt5", "gtk-2", "gtk", "fltk"] {
      try desk.home.script("pinentry-\(kind)", "exit 1")
    }
    try desk.home.script("pinentry-gnome3", "cat >commands; echo pinentry >who; echo 'D 12%2534'")
    for name in ["own", "ssh"] { try desk.home.script(name, "echo \(name) >who; echo 12%34") }
    func who() throws -> String {
      try desk.run("unlock").ends(0)
      return try desk.home.read("who").trimmed
    }
    desk.environment["SSH_ASKPASS"] = "ssh"
    #expect(try who() == "ssh")
    desk.environment["WAYLAND_DISPLAY"] = "none"
    #expect(try who() == "pinentry")
    #expect(try desk.home.read("commands").contains("SETDESC Unlock%0AAsked by: "))
    try desk.home.script("pinentry-gnome3", "echo 'ERR 83886360 No prompter'")
    #expect(try who() == "ssh")
    desk.environment["KEYGATE_ASKPASS"] = "own"
    #expect(try who() == "own")
  }
}
