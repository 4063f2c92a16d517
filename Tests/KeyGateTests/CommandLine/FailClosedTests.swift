import KeyGateSimulator
import Testing

/// Ways in which a command that guards something could end in 0 with no approval.
@Suite(.needsDesk, .needs("cc")) struct FailClosedTests {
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
}
