import Glibc
import KeyGateOS
import KeyGateProcess
import KeyGateSimulator
import KeyGateTestSupport
import Testing

/// Each thing that is waited for here lasts longer than the rig waits for a program to end.
@Suite(.timeLimited, .needsDesk, .needs("age")) struct WaitTests {
  enum Ending: CaseIterable { case timeout, signal }

  let desk: Desk
  let key: VirtualKey

  init() throws {
    desk = try Desk()
    key = try desk.enroll { $0.pin = "1234" }
    try desk.makeVault(["A": "value"], "--policy", "touch")
  }

  private func expectEnd(
    of command: String, by ending: Ending, saying text: String, once isStuck: () throws -> Bool
  ) throws {
    let timeout = ending == .timeout ? "1" : "1h"
    let child = try desk.launch(["sh", "-c", "exec keygate \(command) --timeout \(timeout)"])
    if ending == .signal {
      try eventually("the wait", isStuck)
      child.signal(SIGTERM)
      try child.wait().ends(-SIGTERM)
    } else {
      let outcome = try child.wait()
      #expect(outcome.status > 0 && outcome.err.contains(text), "\(outcome)")
    }
  }

  @Test(arguments: Ending.allCases, ["exec >&-", "while echo; do sleep 0.1; done", ":"])
  func anAskpassThatStaysIsEndedWithItsChildren(ending: Ending, habit: String) throws {
    try desk.home.script(
      "askpass", "sleep 600 >/dev/null & echo $! >draft; mv draft child; \(habit); wait")
    try expectEnd(of: "unlock --policy verify", by: ending, saying: "No PIN was entered") {
      desk.home.has("child")
    }
    let child = try desk.home.read("child").trimmed
    try eventually("the dialog's end") { contentsOfSmallFile("/proc/\(child)/cmdline") ?? [] == [] }
    try desk.run("unlock").ends(0)
  }

  @Test(arguments: Ending.allCases) func anAgeThatHangsIsEnded(ending: Ending) throws {
    try desk.home.script("age", ": >started; exec sleep 600 >&-")
    try expectEnd(of: "secret get A", by: ending, saying: "age did not answer") {
      desk.home.has("started")
    }
  }

  @Test(arguments: Ending.allCases, [".local/state/keygate", ".local/share/keygate"])
  func aFolderThatAnotherProgramLockedIsNotWaitedForForEver(ending: Ending, folder: String) throws {
    let holder = try Descriptor(open(desk.home[folder], O_RDONLY | O_CLOEXEC))
    #expect(try holder.tryLock())
    try expectEnd(of: "secret remove A", by: ending, saying: "kept it locked") {
      try desk.home.read(".local/state/keygate/prompt.lock").contains("Remove")
    }
    withExtendedLifetime(holder) {}
  }

  @Test(arguments: [
    "secret import pipe", "secret recover pipe", "import-u2f pipe", "secret set B <>pipe",
  ])
  func aPipeThatNobodyWritesToEndsAtTheTimeout(command: String) throws {
    mkfifo(desk.home["pipe"], 0o600)
    try expectEnd(of: command, by: .timeout, saying: "did not end within") { true }
  }

  @Test(.needs("cc")) func aSignalEndsEvenAWaitThatNothingCanCancel() throws {
    try desk.preload(
      """
      #include <fcntl.h>
      #include <unistd.h>
      int fdatasync(int file) { return creat("stuck", 0600) + sleep(600); }
      """)
    try expectEnd(of: "unlock", by: .signal, saying: "") { desk.home.has("stuck") }
  }

  @Test func aPipeThatNobodyReadsEndsAtTheTimeout() throws {
    mkfifo(desk.home["pipe"], 0o600)
    let pipe = try Descriptor(open(desk.home["pipe"], O_RDWR | O_NONBLOCK | O_CLOEXEC))
    try? writeAll(String(repeating: "x", count: 1 << 21), to: pipe.raw)
    try desk.shell("keygate secret get A --timeout 1 >pipe").ends(1, "could not be written")
    key.configuration.touch = .manual
    try desk.shell("keygate unlock --timeout 1 2>pipe").ends(1)
    withExtendedLifetime(pipe) {}
  }

  @Test func aFileOfTooManyEntriesIsRefusedWithTheLimit() throws {
    try desk.shell("yes A=b | head -c 60000000 | keygate secret import -").ends(1, "100,000")
  }
}
