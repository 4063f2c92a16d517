import FoundationEssentials
import Glibc
import KeyGateCrypto
import KeyGateOS
import KeyGateSimulator
import KeyGateTestSupport
import Testing

@Suite(.timeLimited, .needsDesk, .needs("age")) struct AgePluginTests {
  let desk: Desk
  let key: VirtualKey

  init() throws {
    desk = try Desk()
    key = try desk.enroll { $0.pin = "1234" }
    try desk.shell(
      "keygate age recipient >recipients && keygate age identity >identity", touches: 1, of: key)
    try desk.shell("for n in 1 2 3; do echo text$n | age -R recipients >$n.age; done").ends(0)
    try desk.home.script("all", "for n in 1 2 3; do age -d -i identity $n.age || exit; done")
  }

  private func roundTrip(with age: String) throws {
    #expect(
      try desk.shell(
        "echo hello | \(age) -R recipients | \(age) -d -i identity", touches: 1, of: key
      ).out == "hello\n")
    #expect(key.pinCount == 1)
    // This is how passage encrypts.
    try desk.shell("echo again | \(age) -e -i identity >again.age", touches: 0, of: key)
    #expect(try desk.shell("age -d -j keygate again.age", touches: 1, of: key).out == "again\n")
  }

  @Test func stockAgeEncryptsAndDecrypts() throws { try roundTrip(with: "age") }

  @Test(.needsConda, arguments: ["age", "rage"]) func theNewestDoToo(program: String) throws {
    try roundTrip(with: "\(Desk.condaPrograms)/\(program)")
  }

  @Test func eachKeyHasARecipientThatNeedsNoKeyOnceKnownAndOpensNoVault() throws {
    let spare = try desk.enroll("spare")
    spare.unplug()
    try desk.shell("keygate age recipient | cmp - recipients", touches: 0, of: key).ends(
      0, "\"spare\" is left out")
    spare.replug()
    try desk.shell("keygate age recipient >both", touches: 1, of: spare)
    spare.unplug()
    try desk.makeVault(["A": "value"])
    try desk.shell("age -d -i identity \(Home.vault)").ends(1, "no identity matched")
    key.unplug()
    try desk.shell(
      "keygate age recipient | cmp - both && test $(grep -c '^age1' both) = 2 && echo x | age -R both >x.age"
    ).ends(0)
    spare.replug()
    try desk.shell("age -d -i identity x.age", touches: 1, of: spare)
  }

  @Test func aRecipientOfAnotherPolicyLeavesOldFilesReadable() throws {
    try desk.shell(
      "keygate age recipient --policy touch >new && ! cmp -s new recipients && echo x | age -R new >x.age"
    ).ends(0)
    try desk.shell("age -d -i identity x.age", touches: 1, of: key)
    #expect(
      try key.pinCount == 0
        && desk.shell("age -d -i identity 1.age", touches: 2, of: key).out == "text1\n")
    #expect(
      try desk.shell(
        "keygate exec --age sh -c 'age -d -i identity x.age && all'", touches: 2, of: key
      ).out == "x\ntext1\ntext2\ntext3\n")
  }

  @Test func raisingTheVaultsPolicyNamesARecipientThatATouchStillServes() throws {
    try desk.makeVault(["A": "value"], "--policy", "touch")
    try desk.run("age", "recipient", "--policy", "touch").ends(0)
    try desk.run("secret", "policy", "verify").ends(0, "`keygate age recipient --policy verify`")
    try desk.run("age", "recipient", "--policy", "verify").ends(0)
    #expect(try !desk.run("secret", "policy", "verify").ends(0).err.contains("age recipient"))
  }

  @Test func losingAKeyThatHasARecipientIsWarnedOfBeforehand() throws {
    try desk.enroll("spare").unplug()
    #expect(try !desk.run("remove", "spare").ends(0).err.contains("age and sops"))
    try desk.run("reset").ends(2, "age and sops files", "Add --yes")
    key.configuration.touch = .decline
    try desk.run("remove", "MAIN").ends(1, "age and sops files")
  }

  @Test func withNoKeyAgeTriesItsOtherIdentitiesButARefusalStopsIt() throws {
    try desk.shell(
      "age-keygen -o plain; echo x | age -R recipients -r $(age-keygen -y plain) >x.age"
    ).ends(0)
    key.configuration.touch = .decline
    #expect(
      try desk.shell("age -d -i identity -i plain x.age").ends(1, "2 attempts left").out == "")
    key.unplug()
    #expect(
      try desk.shell("age -d -i identity -i plain x.age").ends(0, "No security key").out == "x\n")
  }

  @Test func execTakesOneTouchForEveryFileAndForItsSecrets() throws {
    try desk.makeVault(["A": "value"])
    #expect(
      try desk.shell("keygate exec --age all", touches: 1, of: key).ends(0, "Secrets: any age file")
        .out == "text1\ntext2\ntext3\n")
    try desk.shell("keygate exec --age --secret A --mask sh -c 'all; echo $A'", touches: 1, of: key)
      .ends(0, "text3\n<concealed>")
    #expect(key.pinCount == 1)
    #expect(
      try desk.run("log", "--verify").ends(0).out.ranges(of: "Decrypt an age file").count == 6)
    try eventually("the agent's exit") { desk.agent == nil }
  }

  @Test func thatTouchServesOnlyTheCommandAndEndsAtLock() throws {
    let command = try desk.launch([
      Desk.keygate, "exec", "--age", "sh", "-c", "echo ready$? >&2; sleep 60",
    ]).awaits("ready0")
    try desk.shell("keygate status && age -d -i identity 1.age", touches: 1, of: key).ends(
      0, "Lease elsewhere", "any age file")
    command.signal(SIGKILL)
    try desk.shell(
      "keygate exec --age sh -c 'all && keygate lock && age -d -i identity 1.age'", touches: 2,
      of: key)
    try desk.shell(
      "keygate unlock --for 1h --age && all && keygate exec --age all; true", touches: 1, of: key
    ).ends(0, "text3\ntext1")
  }

  @Test(.needsConda) func sopsDecryptsManyFilesWithOthersAmongTheirRecipients() throws {
    desk.useConda("sops")
    let script = """
      mkdir -p .config/sops/age && cp identity .config/sops/age/keys.txt && colleague=$(age-keygen | age-keygen -y)
      for n in 1 2 3; do echo "a: v$n" >$n.yaml; sops encrypt -i --age "$colleague,$(cat recipients)" $n.yaml; done
      """
    try desk.shell(script, touches: 0, of: key)
    let all = "keygate exec --age sh -c 'for n in 1 2 3; do sops decrypt $n.yaml; done'"
    #expect(try desk.shell(all, touches: 1, of: key).out == "a: v1\na: v2\na: v3\n")
    #expect(try desk.shell("sops decrypt 1.yaml").ends(0).out == "a: v1\n")
  }

  @Test(.needsConda) func theRecipeForATeamWorksWithAColleaguesRecipient() throws {
    desk.useConda("sops")
    try desk.home.script("npm", "echo got $TOKEN")
    try desk.shell(
      "age-keygen -o colleague; age-keygen -y colleague >team.txt; echo TOKEN=shared >team.env"
    ).ends(0)
    try desk.shell(
      "set -e\n" + recipe(in: "instead", containing: "sops encrypt"), touches: 1, of: key
    ).ends(0, "got shared")
    try desk.shell(
      "! grep shared team.env && SOPS_AGE_KEY_FILE=colleague HOME=/nowhere sops decrypt team.env",
      touches: 0, of: key
    )
    .ends(0, "TOKEN=shared")
  }

  @Test(.needsConda) func chezmoiAppliesEncryptedFiles() throws {
    desk.useConda("chezmoi")
    let settings =
      "encryption = 'age'\n[age]\nidentity = '~/identity'\nrecipientsFile = '~/recipients'\n"
    try desk.home.write(".config/chezmoi/chezmoi.toml", settings)
    try desk.shell(
      "echo 1 >.one; echo 2 >.two; chezmoi add --encrypt .one .two && rm .one .two", touches: 0,
      of: key)
    #expect(
      try desk.shell(
        "keygate exec --age chezmoi apply --force && cat .one .two", touches: 1, of: key
      ).out == "1\n2\n")
  }

  /// The credential and its secret come from libfido2's own tools, as that plugin's specification has them.
  @Test(.needs("fido2-cred"), arguments: [false, true]) func filesOfFido2HmacOpen(withPIN: Bool)
    throws
  {
    let salt = Array(UInt8(1)...32)
    let hash = Data(count: 32).base64EncodedString()
    func fido2(_ command: String, _ lines: [String]) throws -> [UInt8] {
      try desk.home.write("request", lines.map { $0 + "\n" }.joined())
      let reply = try desk.shell(
        "echo 1234 | \(command) -i request $(fido2-token -L | cut -d: -f1)"
      ).ends(0).out
      return Array(try #require(Data(base64Encoded: String(reply.split(separator: "\n")[4]))))
    }
    let id = try fido2("fido2-cred -M -h", [hash, "age-encryption.org", "user", hash])
    let asked = [
      hash, "age-encryption.org", Data(id).base64EncodedString(), Data(salt).base64EncodedString(),
    ]
    let secret = try fido2("fido2-assert -G -h -t pin=\(withPIN)", asked)
    let flag: UInt8 = withPIN ? 1 : 0
    try desk.home.write(
      "native", Bech32.encode(SecretBytes(secret), prefix: "AGE-SECRET-KEY-").unprotectedText)
    let theirs = Bech32.encode(
      SecretBytes([0, 2, flag] + salt + id), prefix: "AGE-PLUGIN-FIDO2-HMAC-"
    ).unprotectedText
    try desk.home.write("theirs", "# created: today\r\n\(theirs)\r\n")
    try desk.shell(
      "keygate age identity theirs >identity; for n in 1 2 3; do echo text$n | age -e -i native >$n.age; done"
    ).ends(0)

    #expect(
      try desk.shell("age -d -i identity 1.age", touches: 1, of: key).out == "text1\n"
        && key.pinCount == Int(flag))
    #expect(
      try desk.shell("keygate exec --age all", touches: 2, of: key).out == "text1\ntext2\ntext3\n")
    try desk.shell(
      "ln -s keygate bin/age-plugin-fido2-hmac; age -d -i theirs 2.age", touches: 1, of: key)
    try desk.run("log", "--verify").ends(0, "decrypted")

    // A file that names its own identity has the same stanza under another name.
    let header = try desk.shell("head -n 3 3.age").out.split(separator: "\n")
    let fields = [[flag], salt, id].map { Data($0).base64EncodedString().filter { $0 != "=" } }
      .joined(separator: " ")
    func converse(_ identity: String, _ stanza: String) throws -> Outcome {
      let input =
        "-> add-identity \(identity)\n\n-> grease x\n\n-> recipient-stanza 0 \(stanza)\n\(header[2])\n-> done\n\n-> ok\n\n"
      return try desk.run("age", "plugin", "--age-plugin=identity-v1", input: input).ends(0)
    }
    let share = header[1].dropFirst("-> X25519 ".count)
    let named = try converse("AGE-PLUGIN-FIDO2-HMAC-188VDVA", "fido2-hmac AAI \(share) \(fields)")
      .out
    #expect(
      try named.hasPrefix("-> file-key 0\n") && named == converse(theirs, "X25519 \(share)").out)
    key.clearRecord()
    let foreign = try converse(
      "AGE-PLUGIN-FIDO2-HMAC-1VE5KGMEJ945X6CTRM2TF76", "fido2-hmac AAI \(share) \(fields)AAAA")
    #expect(foreign.out == "-> done\n\n" && key.touchCount == 0)
  }

  @Test func whatIsNotAgeOrNoIdentityGetsAMessage() throws {
    try desk.shell("age-plugin-keygate").ends(2, "plugin for age")
    try desk.shell("age-plugin-keygate --age-plugin=identity-v1 </dev/zero").ends(1, "1 MiB")
    try desk.shell("echo hello | age-plugin-keygate --age-plugin=identity-v1").ends(
      1, "not age's plugin protocol")
    try desk.run("age", "identity", "recipients").ends(1, "holds no identity")
  }
}
