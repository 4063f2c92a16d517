import Glibc
import KeyGateTestSupport
import Testing

/// The real xclip on Xvfb, and the real wl-copy on sway.
@Suite(.timeLimited, .needsDesk, .needs("age", "xclip", "Xvfb", "wl-copy", "sway"))
struct ClipboardTests {
  /// A desk with a display of its own.
  private final class Screen {
    enum Kind: CaseIterable { case x11, wayland }

    let at: VaultDesk
    private let server: Child
    private let kind: Kind

    init(_ kind: Kind) throws {
      let at = try VaultDesk(["A": "pass word\nuser: me\n", "otp": "JBSWY3DPEHPK3PXP"])
      self.at = at
      self.kind = kind
      let user = geteuid() == 0 ? "unshare --map-user=1000 --map-group=1000" : ""
      try at.home.write("sway.conf", "xwayland disable\nswaybg_command -\n")
      let start =
        kind == .x11
        ? "exec Xvfb -nolisten tcp -noreset -displayfd 3 3>display"
        : "WLR_BACKENDS=headless WLR_RENDERER=pixman exec \(user) sway --config sway.conf"
      server = try at.desk.launch(["sh", "-c", "unset LD_PRELOAD; " + start])
      if kind == .x11 {
        try eventually("X") { (try? at.home.read("display"))?.last == "\n" }
        at.desk.environment["DISPLAY"] = try ":" + at.home.read("display").dropLast()
      } else {
        try eventually("sway") { at.home.has("run/wayland-1") }
        at.desk.environment["WAYLAND_DISPLAY"] = "wayland-1"
      }
    }

    deinit {
      server.signal(SIGTERM)
      _ = try? server.wait()
    }

    var pasted: String {
      get throws { try at.desk.shell(kind == .x11 ? "xclip -sel c -o" : "wl-paste -n").out }
    }

    func copy(_ text: String) throws {
      try at.desk.shell("printf \(text) | " + (kind == .x11 ? "xclip -sel c" : "wl-copy")).ends(0)
      try eventually("the copy") { try pasted == text }
    }

    /// The processes that wait to clear this desk's clipboard.
    var timers: [pid_t] {
      get throws {
        let script =
          #"for id in $(pidof keygate); do grep -qz "^HOME=$HOME$" /proc/$id/environ && echo $id; done"#
        return try at.desk.shell(script).out.split(separator: "\n").compactMap { pid_t($0) }
      }
    }

    func endTimers() throws {
      for timer in try timers { kill(timer, SIGTERM) }
      try eventually("the timers' end") { try timers.isEmpty }
    }
  }

  /// It waits out the real time, so all four screens do that at once.
  @Test(.needsRoot) func theValueGoesAfterItsTimeUnlessAnotherWasCopied() throws {
    let cases = try Screen.Kind.allCases.flatMap {
      [(try Screen($0), ""), (try Screen($0), "mine")]
    }
    for (screen, later) in cases {
      // The pipe shows that nothing which stays behind holds it open.
      let outcome = try screen.at.run("keygate secret get A --copy --line 1 2>&1 | cat")
      #expect(!outcome.ends(0, "cleared in 45s").out.contains("pass word"))
      try eventually("the value") { try screen.pasted == "pass word" }
      if !later.isEmpty { try screen.copy(later) }
    }
    sleep(25)
    #expect(try cases[2].0.pasted == "pass word")
    for (screen, later) in cases {
      try eventually("the timer's end") { try screen.timers.isEmpty }
      try eventually("\(later) on the clipboard") { try screen.pasted == later }
    }
  }

  @Test(.needsRoot) func onlyTheLatestCopyIsTimedAndALogoutClearsIt() throws {
    let screen = try Screen(.x11)
    try screen.at.run("keygate secret get A --copy").ends(0, "all of its 2 lines")
    let first = try #require(screen.timers.first)
    try screen.at.run("keygate secret get A --copy")
    kill(first, SIGTERM)
    try eventually("one timer") { try screen.timers.count == 1 }
    #expect(try screen.pasted == "pass word\nuser: me\n")
    try screen.endTimers()
    try eventually("an empty clipboard") { try screen.pasted == "" }
    try screen.at.run("keygate secret otp otp --copy")
    try eventually("a code") { try screen.pasted.wholeMatch(of: /\d{6}/) != nil }
    try screen.endTimers()
  }

  /// Debian 12's wl-copy is older than the flag, so a stand-in has it.
  @Test func aRecentWlCopyIsToldToMarkTheValueAndToKeepItInMemory() throws {
    let at = try VaultDesk(["A": "alpha"])
    at.desk.environment["WAYLAND_DISPLAY"] = "wayland-1"
    try at.home.script(
      "wl-copy",
      #"[ $1 != --help ] || exec echo --sensitive; echo "$@" $(cat) $(stat -f -c %T $TMPDIR) >got"#)
    #expect(try !at.run("keygate secret get A --copy").err.contains("warning"))
    #expect(try at.home.read("got") == "--type text/plain --sensitive alpha tmpfs\n")
  }

  @Test func withNoClipboardNothingIsPrinted() throws {
    let at = try VaultDesk(["A": "alpha"])
    try at.run("keygate secret get A --copy", touches: 0, status: 1).ends(1, "no clipboard here")
    let outcome = try at.run("WAYLAND_DISPLAY=gone keygate secret get A --copy", status: 1)
    #expect(outcome.ends(1, "could not reach the clipboard").out == "")
  }
}
