import Foundation
import KeyGate
import KeyGateDoctor
import KeyGateOS
import KeyGatePAMEditor
import KeyGateTestSupport
import Testing

/// Which files `pam enable` gives which lines, on a machine with Plasma 6 under a temporary root.
@Suite(.timeLimited) struct LockerArrangementTests {
  private let home: Home
  private var setup: PamSetup { PamSetup(root: home.path) }
  private var modes: [String: PamMode?] {
    Dictionary(
      uniqueKeysWithValues: setup.folder.uses.map { ($0.service, PamMode(line: $0.line.text)) })
  }

  init() throws {
    home = try Home()
    try home.write("etc/pam.d/common-auth", "auth required pam_unix.so\n")
    try home.write("etc/pam.d/login", "@include common-auth\n")
    try home.write("etc/pam.d/swaylock", "auth include login\n")
    try home.write("usr/lib/pam.d/kde", "@include common-auth\n")
    try home.write(
      "usr/lib/pam.d/kde-fingerprint", "auth required pam_fprintd.so\nauth required pam_shells.so\n"
    )
    try home.write("usr/lib/pam.d/kde-smartcard", "auth required pam_sss.so try_cert_auth\n")
  }

  private func enable(_ service: String, _ mode: PamMode = PamMode(.passwordless, .touch)) throws {
    try setup.apply(setup.changes(enabling: mode, for: service))
  }

  private func hasFinding(_ text: String) -> Bool {
    PamDoctor(setup.folder).examine().contains { $0.message.contains(text) }
  }

  @Test func plasmaGetsBothLinesWithTheReadersChecksAndLosesBoth() throws {
    try enable("kde")
    #expect(
      modes == ["kde": PamMode(.locker, .touch), "kde-fingerprint": PamMode(.parallel, .touch)])
    #expect(setup.folder.stack("kde-fingerprint")?.lines[0].text.contains("pam_shells") == true)
    #expect(try setup.changes(enabling: PamMode(.passwordless, .touch), for: "kde").isEmpty)
    try setup.apply(setup.changes(disabling: "kde"))
    #expect(namesInFolder(setup.folder.path).sorted() == ["common-auth", "login", "swaylock"])
  }

  @Test func aSecondFactorLeavesNoParallelLineToGoAroundIt() throws {
    try enable("kde")
    try enable("kde", PamMode(.secondFactor, .touch))
    #expect(modes == ["kde": PamMode(.secondFactor, .touch)])
  }

  @Test func anInstalledReaderKeepsItsStack() throws {
    try enable("kde")
    try home.write("usr/lib/security/pam_fprintd.so", "")
    #expect(hasFinding("from its turn"))
    try enable("kde")
    #expect(
      modes == ["kde": PamMode(.locker, .touch), "kde-smartcard": PamMode(.parallel, .touch)])
    #expect(!hasFinding("from its turn"))
    try home.write("usr/lib/security/pam_sss.so", "")
    try enable("kde")
    #expect(modes == ["kde": PamMode(.locker, .touch)])
  }

  @Test func anEarlierLineIsNotedReplacedAndRemoved() throws {
    let line = "auth sufficient pam_keygate.so policy=touch # managed by keygate\n"
    try home.write("etc/pam.d/login", line + "@include common-auth\n")
    #expect(hasFinding("In swaylock, a typed password waits"))
    try enable("login")
    #expect(modes == ["login": PamMode(.locker, .touch)] && !hasFinding("waits"))
    try setup.apply(setup.changesDisablingAll())
    #expect(setup.folder.stack("login")?.bytes == Array("@include common-auth\n".utf8))
  }

  @Test func xsecurelockGetsAFileThatOutlivesTheLine() throws {
    #expect(throws: KeyGateError.self) { try enable("xsecurelock") }
    try home.write("usr/bin/xsecurelock", "")
    chmod(home["usr/bin/xsecurelock"], 0o755)
    #expect(setup.folder.installedLockers == ["swaylock", "xsecurelock", "kde"])
    try enable("xsecurelock")
    #expect(modes == ["xsecurelock": PamMode(.locker, .touch)])
    // Someone may still start it with that service's name.
    try setup.apply(setup.changes(disabling: "xsecurelock"))
    #expect(modes.isEmpty && setup.folder.files(behind: "xsecurelock").count == 2)
  }

  @Test func useIsSeenThroughIncludesAndParallelStacks() throws {
    #expect(!setup.folder.usesKeyGate("swaylock") && !setup.folder.usesKeyGate("kde"))
    try enable("login")
    try home.write("etc/pam.d/kde-smartcard", PamMode(.parallel, .touch).line)
    #expect(setup.folder.usesKeyGate("swaylock") && setup.folder.usesKeyGate("kde"))
  }
}
