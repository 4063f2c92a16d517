import KeyGateOS
import KeyGateTestSupport
import Testing

@Suite(.timeLimited, .needsDesk, .needs("ssh", "git"))
struct SSHGuideTests {
  @Test(.needsRoot) func theGuidesExamplesWork() throws {
    let ssh = try SSHDesk()
    try ssh.startServer("db1")
    // The dialog gives the PIN for any question, so the passphrase is answered apart.
    try ssh.require(recipe(in: "ssh", containing: "ssh-keygen -t").trimmed + " -N ''")
    for text in ["gpg.format", "remember-pin"] {
      try ssh.require(recipe(in: "ssh", containing: text))
    }
    try ssh.require(
      """
      cp .ssh/id_ed25519_sk.pub authorized_keys; git init -q; git add authorized_keys
      git config user.name Me; git config user.email me@example.org
      """)
    ssh.clear()
    let typed = try recipe(in: "ssh", containing: "ssh db1", language: "console")
      .split(separator: "\n").filter { $0.hasPrefix("$ ") }.map { $0.dropFirst(2) }
    try ssh.desk.shell(typed.joined(separator: " && "), touches: 2, of: ssh.key)
      .ends(0, "keygate: Log in to db1 (", "sign the commit \"Fix the retry loop\"")
    #expect(try ssh.pinsAsked == 1)
  }

  /// The files never change, and the wording of each entry is part of the format.
  @Test func everyKindOfEntryThatWasLoggedStillVerifies() throws {
    let desk = try Desk()
    let folder = "Tests/KeyGateTests/Fixtures/format-2/ssh-agent"
    try desk.home.write(Home.keys, repositoryFile("\(folder)/keys.json"))
    try desk.home.write(Home.log, repositoryFile("\(folder)/log.jsonl"))
    try desk.run("log", "--verify").ends(
      0, "11 approvals verified, 0 not", "Log in to db1", "cannot name", "unidentified host",
      "Forwarded through", "sign the commit", "sign the tag", "could not find", "passes sudo")
  }
}
