import KeyGateTestSupport
import Testing

/// What stays in a home once KeyGate's programs have gone.
@Suite(.timeLimited, .needsDesk, .needs("git", "make")) struct UninstallTests {
  let desk: Desk

  init() throws {
    desk = try Desk()
    try desk.home.script("tool", "echo ran")
    try desk.shell(
      """
      mkdir -p prefix/bin && cp \(Desk.keygate) \(Desk.keygate)-wrapper prefix/bin &&
      prefix/bin/keygate wrap tool --when push && rm bin/keygate
      """
    ).ends(0)
    desk.environment["PATH"] = "\(desk.home["bin"]):/usr/bin:/bin"
  }

  private func uninstall() throws -> String {
    let make = "make --silent -C \(repository) uninstall PREFIX=$HOME/prefix IS_SYSTEM_INSTALL="
    return try desk.shell(make).ends(0).out
  }

  @Test func makeNamesWhatIsLeftAndItsAdviceClearsIt() throws {
    try desk.shell("git config --global credential.helper keygate").ends(0)
    let advice = try uninstall().split(separator: "\n").filter { $0.hasPrefix("  ") }
    #expect(advice.count == 2)
    try desk.shell(advice.joined(separator: " &&")).ends(0)
    #expect(try uninstall() == "" && !desk.home.has(".local/share/keygate/bin"))
    try desk.shell("git config --global credential.helper").ends(1)
  }

  @Test func anOrphanedWrapperSaysSoAndHowToRemoveIt() throws {
    _ = try uninstall()
    let wrapper = desk.home[".local/share/keygate/bin/tool"]
    try desk.shell("\(wrapper) push").ends(125, "was uninstalled", "`rm \(wrapper)`")
    try desk.shell("rm bin/tool; \(wrapper)").ends(127, "`rm \(wrapper)`")
  }
}
