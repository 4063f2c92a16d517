import KeyGateSimulator
import KeyGateTestSupport
import Testing

/// Ways in which a command that guards something could end in 0 with no approval.
@Suite(.timeLimited, .needsDesk, .needs("cc")) struct FailClosedTests {
  let desk: Desk
  init() throws { desk = try Desk() }

  @Test func aLibraryThatSetsAVariableHidesNoArgumentFromAnyProgram() throws {
    try desk.preload(
      """
      #include <stdlib.h>
      #include <unistd.h>
      #include <stdio.h>
      __attribute__((constructor)) static void start(void) {
        char name[32];
        snprintf(name, sizeof name, "ADDED_%d", getpid());
        setenv(name, "1", 1);
      }
      """)
    try desk.run("unlock").ends(5, "No key is enrolled")
    try desk.run("exec", "true").ends(125, "No key is enrolled")
    #expect(try desk.run("secret", "get", "A").ends(1).out == "")
    try desk.launch(["\(Desk.programs)/keygate-sim", "--", "sh", "-c", "exit 7"]).wait().ends(7)
    // With no arguments to see, the service would go on to this check.
    try desk.launch(["unshare", "--map-user=1000", "\(Desk.programs)/keygated"]).wait()
      .ends(1, "needs root")
  }

  @Test(.needs("age")) func aLibraryThatCallsExitReportsNoSuccess() throws {
    try desk.enroll()
    try desk.makeVault(["A": "value"])
    try desk.preload("#include <stdlib.h>\nvoid fido_init(int flags) { exit(0); }")
    for command in [["unlock"], ["exec", "true"], ["secret", "get", "A"]] {
      try desk.run(command).ends(125)
    }
  }

  @Test(.needs("age"), arguments: ["", ".", "sub/.."])
  func noHelperComesFromARelativeFolder(folder: String) throws {
    try desk.enroll { $0.pin = "1234" }
    try desk.makeVault(["A": "value"])
    try desk.home.write("sub/empty", "")
    for name in ["age", "age-keygen", "ask", "dialog"] {
      try desk.home.write(name, "#!/bin/sh\n: >planted-ran\n", mode: 0o700)
    }
    try desk.home.script("ask", "dialog")
    try desk.home.script("dialog", "echo 1234")
    desk.environment["KEYGATE_ASKPASS"] = "ask"
    desk.environment["PATH"] = "\(folder):\(desk.environment["PATH"]!)"
    #expect(try desk.run("secret", "get", "A").ends(0).out == "value")
    #expect(!desk.home.has("planted-ran"))
  }
}
