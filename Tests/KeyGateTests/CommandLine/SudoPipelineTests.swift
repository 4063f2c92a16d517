import KeyGateSimulator
import KeyGateTestSupport
import Testing

/// The real sudo, which under `use_pty` starts the command of a pipeline in the background.
@Suite(.timeLimited, .needsDesk, .needsRoot, .needs("age", "sudo")) struct SudoPipelineTests {
  @Test func aPipedValueIsStoredAfterThePINIsTyped() throws {
    let machine = try RuleMachine()
    try machine.asRoot(
      """
      printf 'Defaults use_pty\\nroot ALL=(ALL) ALL\\n' >/etc/sudoers; chmod 440 /etc/sudoers
      printf '%s required pam_permit.so\\n' auth account session >/etc/pam.d/sudo
      """)
    let keygate = "env LD_PRELOAD=$LD_PRELOAD UMOCKDEV_DIR=$UMOCKDEV_DIR /run/programs/keygate"
    let store = "--system --user alice"
    let pipeline = try machine.start(
      "printf piped | sudo \(keygate) secret set x \(store) --policy verify >/dev/tty 2>&1",
      as: "root", onTerminal: true)
    try pipeline.awaits("PIN for").type(RuleMachine.pin + "\n").wait().ends(0, "Stored")
    #expect(!pipeline.screen.contains(RuleMachine.pin) && pipeline.echoes)
    #expect(try machine.asRoot("keygate secret get x \(store)").out == "piped")
  }
}
