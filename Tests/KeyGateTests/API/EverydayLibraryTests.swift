import KeyGate
import KeyGateSimulator
import KeyGateTestSupport
import Testing

/// The counterparts of the daily commands, through the public API alone.
@Suite(.timeLimited, .needs("age")) struct EverydayLibraryTests {
  @Test func eachTakesOneTouch() async throws {
    let home = try Home()
    let key = VirtualKey()
    let context = KeyGateContext(virtualKeys: [key], home: home.path)
    try await context.enroll(name: "main")
    let vault = context.vault
    try await vault.create { _ in }
    try home.write("shop/.env", "SEED=JBSWY3DPEHPK3PXP\nPORT=1\n")
    key.clearRecord()

    var plan = try await vault.planAdoption(ofFileAtPath: home["shop/.env"])
    plan.entries[1].isSecret = true
    #expect(try await vault.adopt(plan).secrets == ["shop/PORT", "shop/SEED"])
    #expect(try await vault.oneTimeCode("shop/SEED").digits.count == 6)
    let edit = try await vault.beginEditing("shop/PORT")
    #expect(edit.value?.unprotectedText == "1")
    #expect(try await vault.save(SecretBytes("2"), for: edit) == .saved)
    try home.write("url.env", "P=keygate://shop/PORT\nURL=host:$P\n")
    let source = SecretSource.envFileWithOptions(path: home["url.env"], options: .expand)
    #expect(
      try await context.environment(from: [source]).variables.last?.value.unprotectedText
        == "host:2")
    #expect(try await vault.rename(folder: "shop", to: "a b") == ["a b/PORT", "a b/SEED"])
    #expect(try await vault.find("port").names == ["a b/PORT"])
    #expect(try await vault.export(names: ["a b/PORT"]).unprotectedText == "\"a b/PORT\"='2'\n")
    if case .certificate = try await vault.kubernetesCredentials("a b/PORT") {
      Issue.record("not a token")
    }
    #expect(try await vault.syncStatus() == nil)
    try await vault.sync(withFolder: home["folder"])
    #expect(try await vault.remove(folder: "a b/").count == 2)
    #expect(try await vault.syncStatus()?.hasUnsyncedChanges == true)
    #expect(try await vault.sync().hasSent)
    #expect(key.touchCount == 11)
    #expect(try Wrapper("x", environment: [source]).options.last == "--expand")
    #expect(throws: KeyGateError.self) {
      try Wrapper("x", environment: [source, .envFile(path: "/a")])
    }
  }
}
