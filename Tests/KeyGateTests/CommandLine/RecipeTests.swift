import KeyGateOS
import KeyGateSimulator
import KeyGateTestSupport
import Testing

/// Runs the examples of docs/guides/recipes.md, as they stand there.
@Suite(.timeLimited, .needsDesk) struct RecipeTests {
  let desk: Desk
  let key: VirtualKey

  init() throws {
    desk = try Desk()
    key = try desk.enroll()
  }

  private func recipe(_ heading: String) throws -> String {
    let section = try #require(
      try repositoryFile("docs/guides/recipes.md").split(separator: "\n## ").first {
        $0.hasPrefix(heading)
      })
    return String(section.split(separator: "```")[1].drop { $0 != "\n" }.dropFirst())
  }

  /// `script` must leave `done` behind when the key approves, and only then.
  private func expectGated(_ script: String) throws {
    key.configuration.touch = .decline
    #expect(try desk.shell(script).status != 0 && !desk.home.has("done"))
    key.configuration.touch = .now
    try desk.shell(script).ends(0)
    #expect(desk.home.has("done"))
  }

  @Test func sudoLikeWrapper() throws {
    try desk.home.write("bin/please", recipe("A sudo-like"), mode: 0o700)
    try expectGated("please touch done")
  }

  @Test(.needs("git")) func prePushHook() throws {
    try desk.shell(
      "git init -q --bare remote; git init -q work; git -C work -c user.name=t -c user.email=t@t commit -q --allow-empty -m t"
    ).ends(0)
    try desk.home.write("work/.git/hooks/pre-push", recipe("A git"), mode: 0o700)
    try expectGated(
      "git -C work push -q ../remote HEAD:refs/heads/x; git -C remote rev-parse --verify x && touch done"
    )
  }

  @Test func shellScript() throws {
    try desk.home.script("terraform", "touch done")
    try desk.home.write("bin/teardown", recipe("A shell script"), mode: 0o700)
    try expectGated("teardown")
    key.unplug()
    try desk.shell("teardown").ends(4, "Plug in your key")
  }

  @Test func desktopLauncher() throws {
    try desk.home.script("keepassxc", "touch done")
    let line = try #require(
      try recipe("A desktop").split(separator: "\n").first { $0.hasPrefix("Exec=") })
    try expectGated(String(line.dropFirst(5)))
  }

  @Test(.needs("age")) func secretsForOneProgram() throws {
    try desk.makeVault(["GITHUB_TOKEN": "t0ken"])
    try desk.home.script("gh", "[ \"$GH_TOKEN\" = t0ken ] && touch done")
    try expectGated(recipe("A secret"))
  }
}
