import Glibc
import KeyGate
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

  /// A pinentry that gives each of `pins` in turn, and keeps what it is told in `commands`.
  private func usePinentry(giving pins: String...) throws {
    desk.environment["WAYLAND_DISPLAY"] = "none"
    try desk.home.write("pins", pins.map { "D \($0)\n" }.joined())
    try desk.home.script("pinentry-gnome3", "cat >>commands; head -n 1 pins; sed -i 1d pins")
  }

  @Test func itSaysWhosePINItWantsAndAsksAgainAfterAWrongOne() throws {
    try usePinentry(giving: "0000", "12%2534")
    try desk.run("unlock").ends(0)
    let commands = try desk.home.read("commands")
    #expect(
      commands.contains("SETPROMPT Security key PIN:")
        && commands.contains("not your login password"))
    #expect(commands.ranges(of: "SETERROR Wrong PIN").count == 1 && key.pinCount == 2)
  }

  @Test func aWrongPINIsNeverSentTwice() throws {
    try usePinentry(giving: "0000", "0000", "0000")
    try desk.run("unlock").ends(1, "not sent again")
    #expect(try key.pinCount == 1 && desk.attemptsLeft == 2)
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
