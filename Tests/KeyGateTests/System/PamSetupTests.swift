import Foundation
import KeyGate
import KeyGateDoctor
import KeyGateOS
import KeyGatePAMEditor
import KeyGateTestSupport
import Testing

/// A machine's PAM files under a temporary root.
@Suite(.timeLimited) struct PamSetupTests {
  private let home: Home
  private var root: String { home.path }
  private var setup: PamSetup { PamSetup(root: root) }
  private let mode = PamMode(.secondFactor, .touch)

  init() throws {
    home = try Home()
    try write("auth required pam_unix.so\n", to: "common-auth")
    try write("#%PAM-1.0\n@include common-auth\n", to: "sudo")
    try write("@include common-auth", to: "sudo-i")
    try home.write("usr/lib/pam.d/polkit-1", "@include common-auth\n")
  }

  private func write(_ text: String, to service: String) throws {
    try home.write("etc/pam.d/\(service)", text)
  }

  private var files: [String: String] {
    namesInFolder(setup.folder.path).reduce(into: [:]) {
      $0[$1] = try? String(contentsOfFile: setup.folder.path(of: $1), encoding: .utf8)
    }
  }

  private func enable(_ service: String) throws {
    try setup.apply(setup.changes(enabling: mode, for: service))
  }

  private func disable(_ service: String) throws {
    try setup.apply(setup.changes(disabling: service))
  }

  @Test func enableCoversSudoIAndDisableRestoresEveryByte() throws {
    let before = files
    chmod(setup.folder.path(of: "sudo"), 0o640)
    try enable("sudo")
    #expect(setup.folder.uses.map(\.service) == ["sudo", "sudo-i"])
    #expect(
      contentsOfSmallFile("\(setup.backups.path)/sudo.original") == Array(before["sudo"]!.utf8))
    #expect(try setup.changes(enabling: mode, for: "sudo").isEmpty)

    try setup.apply(setup.changes(enabling: PamMode(.passwordless, .verify), for: "sudo"))
    try disable("sudo")
    #expect(files == before)
    let attributes = try FileManager.default.attributesOfItem(atPath: setup.folder.path(of: "sudo"))
    #expect(attributes[.posixPermissions] as? Int == 0o640)
  }

  @Test func aVendorsFileIsCopiedAndTheCopyRemoved() throws {
    try enable("polkit-1")
    #expect(files["polkit-1"] == "@include common-auth\n\(mode.line)\n")
    try setup.apply(setup.changesDisablingAll())
    #expect(files["polkit-1"] == nil)
  }

  @Test(arguments: ["sudo", "polkit-1"]) func laterEditsSurviveDisabling(service: String) throws {
    try enable(service)
    try write("# mine\n@include common-auth\n\(mode.line)\n", to: service)
    try disable(service)
    #expect(files[service] == "# mine\n@include common-auth\n")
  }

  @Test func disablingNeedsNoBackup() throws {
    let before = files["sudo"]
    try enable("sudo")
    try FileManager.default.removeItem(atPath: "\(root)/var")
    try disable("sudo")
    #expect(files["sudo"] == before)
  }

  @Test func aSudoIThatIncludesSudoIsNotAskedTwice() throws {
    try write("auth include sudo\n", to: "sudo-i")
    try enable("sudo")
    #expect(setup.folder.uses.map(\.service) == ["sudo"])
  }

  @Test func oneOddStackLeavesBothAloneAndGivesTheLine() throws {
    try write("auth sufficient pam_unix.so\n", to: "sudo-i")
    let before = files
    let error = #expect(throws: KeyGateError.self) { try enable("sudo") }
    #expect(error?.hint.hasSuffix(mode.line) == true)
    #expect(files == before)
  }

  @Test func aFileThatChangedDuringTheTouchIsNotOverwritten() throws {
    let changes = try setup.changes(enabling: mode, for: "sudo")
    try write("auth required pam_deny.so\n", to: "sudo-i")
    let before = files
    #expect(throws: KeyGateError.self) { try setup.apply(changes) }
    #expect(files == before)
  }

  @Test(arguments: [
    ("../pam.d/sudo", KeyGateError.Code.usage), ("", .usage), ("sudo\n", .usage),
    ("sduo", .notFound), ("common-auth", .conflict), ("sshd", .conflict), ("link", .conflict),
  ])
  func unsuitableServicesAreRefused(service: String, code: KeyGateError.Code) {
    symlink("sudo", setup.folder.path(of: "link"))
    #expect(#expect(throws: KeyGateError.self) { try enable(service) }?.code == code)
  }

  @Test func doctorNoticesThatSudoIHasLostTheKey() throws {
    let hasGap = { PamDoctor(setup.folder).examine().contains { $0.message.contains("`sudo -i`") } }
    try enable("sudo")
    #expect(!hasGap())
    try disable("sudo-i")
    #expect(hasGap())
  }

  @Test func theChangeIsShownWithItsContext() throws {
    let change = try setup.changes(enabling: PamMode(.passwordless, .touch), for: "sudo")[0]
    #expect(
      change.diff == [
        " #%PAM-1.0", "+" + PamMode(.passwordless, .touch).line, " @include common-auth",
      ])
  }
}
