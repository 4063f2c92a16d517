import KeyGateSimulator
import Testing

/// Debian's i3lock, on a display of its own. It gives the typed text to every prompt.
@Suite(
  .timeLimited, .needsDesk, .needsPAMModule, .needs("i3lock", "Xvfb", "xdotool", "nsenter", "perl"))
struct RealLockerTests {
  @Test(arguments: [(PamMachine.password, 0), ("4711", 1)])
  func passwordlessI3lockOpensWithEitherTextAndOnlyThePINReachesTheKey(text: String, pins: Int)
    throws
  {
    let machine = try PamMachine()
    try machine.write(["i3lock": "auth required pam_unix.so nodelay"])
    try machine.enable("i3lock --passwordless").ends(0)
    // i3lock closes the descriptor in XSS_SLEEP_LOCK_FD once the screen is locked.
    let script = """
      set -e
      mkfifo display locked
      Xvfb -displayfd 3 -nolisten tcp -noreset 3>display & trap "kill $!" EXIT
      export DISPLAY=":$(head -n 1 display)"
      XSS_SLEEP_LOCK_FD=3 i3lock --nofork 3>locked & locker=$!
      cat locked
      xdotool type --delay 20 \(text)
      xdotool key Return
      wait $locker
      """
    try machine.run(script).ends(0)
    #expect(machine.key.pinCount == pins && machine.key.touchCount == pins)
  }
}
