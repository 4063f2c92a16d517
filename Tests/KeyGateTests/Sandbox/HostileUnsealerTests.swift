import KeyGateTestSupport
import Testing

/// The real keygated and module, with an unsealer that has been taken over.
@Suite(.timeLimited, .needsDesk, .needsPAMModule, .needs("pamtester", "nsenter", "perl", "age"))
struct HostileUnsealerTests {
  @Test(arguments: ["crash", "stay-silent"])
  func itCostsTheKeyringAndNotTheLogin(misdeed: String) throws {
    let system = try KeyringMachine(isHostile: true)
    try system.machine.run("echo unsealer \(misdeed) >/run/hostile").ends(0)
    try system.setUp()
    #expect(try system.keyringAfterLogin(saying: "stays locked") == "")
  }
}
