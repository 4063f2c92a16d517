import Glibc
import KeyGateOS
import KeyGateTestSupport
import Testing

/// The real programs with a card behind the real pcscd.
@Suite(
  .timeLimited, .needsDesk, .needsRoot, .needsPAMModule, .needsPCSCD, .needs("age", "pamtester"))
struct PCSCTests {
  let machine: ReaderMachine
  init() throws { machine = try ReaderMachine() }

  @Test func aPersonEnrolsUnlocksAndUsesTheVault() throws {
    try machine.setCard(isLying: true)
    try machine.runTapping("keygate enroll --name card").ends(0, "tap it again")
    try machine.start("keygate secret init >~/recovery && printf s3cret | keygate secret set A")
      .wait().ends(0)

    let touches = try machine.touches
    try machine.start("keygate unlock --timeout 3s").wait().ends(4, "lying on the reader already")
    #expect(try machine.touches == touches)

    try machine.setCard(isLying: false)
    try machine.start("keygate status").wait().ends(0, "a card, to tap when asked")
    try machine.start("keygate doctor").wait().ends(0, "A card can be tapped on \"Virtual PCD")
    let get = try machine.start("keygate secret get A", onTerminal: true).awaits("Tap your card")
    try machine.card("plug")
    try get.awaits("PIN for card")
    try machine.card("unplug")
    try get.type("4711\n").awaits("Tap your card")
    try machine.card("plug")
    let outcome = try get.wait().ends(0, "s3cret")
    #expect(!outcome.screen.contains("Touch"))
  }

  @Test func aLeaseOutlastsTheTapAndNoPINIsRemembered() throws {
    try machine.setCard(isLying: true)
    let script = """
      set -e
      keygate enroll --policy verify; keygate secret init >~/recovery; printf s3cret | keygate secret set A
      keygate config lease 1h; keygate config remember-pin 1h; keygate secret get A
      """
    try machine.start(script).wait().ends(0)
    try machine.start("unset KEYGATE_ASKPASS; keygate unlock").wait().ends(4, "PIN")
    try machine.setCard(isLying: false)
    try machine.start("keygate secret get A").wait().ends(0, "s3cret")
    try machine.start("keygate lock; keygate secret get A --timeout 1s").wait()
      .ends(4, "No card was tapped")
  }

  @Test func ctrlCEndsARequestWhilePCSCDHangs() throws {
    try machine.setCard(isLying: true)
    try machine.start("keygate enroll --policy verify").wait().ends(0)
    try machine.setCard(isLying: false)
    let unlock = try machine.start("exec keygate unlock", onTerminal: true).awaits("Tap your card")
    try machine.start("kill -STOP $(tr -d '\\0' </run/pcscd/pcscd.pid)", as: "root").wait().ends(0)
    usleep(300_000)
    unlock.signal(SIGINT)
    #expect(try unlock.wait().status == -SIGINT)
  }

  @Test func pamAndRulesTakeATapAndNoServiceLoadsTheLibrary() throws {
    try machine.setCard(isLying: true)
    let store = "--system --user alice"
    try machine.runTapping(
      """
      set -e
      keygate enroll \(store); keygate secret init \(store) >/dev/null
      printf t0ken | keygate secret set token \(store)
      printf '#!/bin/sh\\necho ${#TOKEN} bytes' | install /dev/stdin /run/bin/count
      printf '%s\\n' 'callers = alice' 'run = /run/bin/count' 'account = deploy' 'secret TOKEN = token' \\
        >/etc/keygate/rules/count
      echo 'timeout = 3s' >/etc/keygate/config
      """, as: "root"
    ).ends(0)

    try machine.setCard(isLying: true)
    let touches = try machine.touches
    try machine.start("pamtester touch alice authenticate").wait()
      .ends(1, "Lift your card off the reader, and tap it again for touch.")
    #expect(try machine.touches == touches)
    try machine.start("rm /etc/keygate/config", as: "root").wait().ends(0)
    try machine.start("echo 4711 | pamtester verify alice authenticate").wait().ends(0)

    try machine.setCard(isLying: false)
    let pam = try machine.start(
      "stdbuf -o0 pamtester touch alice authenticate >/dev/tty", onTerminal: true)
    try pam.awaits("Tap your card on the reader for touch.")
    let loaders =
      "grep -l libpcsclite /proc/[0-9]*/maps 2>/dev/null | sed s/maps/status/ | xargs cat"
    let statuses = try machine.start(loaders, as: "root").wait().out
    let asker = statuses.split(separator: "Name:").first { $0.hasPrefix("\tkeygate-sandbox") }
    #expect(asker?.contains("Seccomp:\t2") == true && asker?.contains("Uid:\t61099") == true)
    #expect(!statuses.contains("keygated") && !statuses.contains("keygate-rulesd"))
    try machine.card("plug")
    try pam.wait().ends(0, "successfully authenticated")

    try machine.setCard(isLying: false)
    try machine.runTapping("keygate run count").ends(0, "Tap your card", "5 bytes")
  }
}
