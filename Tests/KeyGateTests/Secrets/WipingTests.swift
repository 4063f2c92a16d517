import KeyGateSimulator
import KeyGateTestSupport
import Testing

@Suite(.timeLimited, .needsDesk, .needs("age", "cc")) struct WipingTests {
  let desk: Desk
  let report = "freed unwiped"
  // Both are too long to be stored inside a String, and the value outgrows its first buffer.
  let pin = "canary-pin-of-some-length"
  let value = String(repeating: "canary-value-", count: 1000)

  init() throws {
    desk = try Desk()
    let source = "\(repository)/Tests/Wiping/watch_free.c"
    let watcher = desk.home["watch_free.so"]
    try desk.launch(["cc", "-Wall", "-Werror", "-shared", "-fPIC", "-o", watcher, source]).wait()
      .ends(0)
    try desk.enroll { $0.pin = pin }
    desk.environment["LD_PRELOAD"]? += ":\(watcher)"
  }

  @Test func theWatcherNoticesOrdinaryText() throws {
    try desk.run("unlock", "--reason", pin).ends(0, report)
  }

  @Test func noPINValueOrIdentityIsFreedUnwiped() throws {
    try desk.home.write("value", value)
    try desk.home.write(".env", "PLAIN=\(value)\nQUOTED=\"\(value)\\n\"\n")
    for command in [
      "secret init >recovery.txt", "secret set A <value", "secret import .env", "secret get A",
      "exec --secret A --secret QUOTED true", "secret remove A", "secret recover recovery.txt",
      "secret new-recovery",
    ] {
      #expect(try !desk.shell("keygate \(command)").ends(0).err.contains(report), "\(command)")
    }
    let typed = try desk.onTerminal("secret", "set", "TYPED")
      .awaits("(hidden)").type("\(value.prefix(300))\n").awaits("PIN for").type("\(pin)\n").wait()
    #expect(!typed.ends(0).err.contains(report))
  }
}
