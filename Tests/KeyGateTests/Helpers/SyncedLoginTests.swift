import KeyGateSimulator
import KeyGateTestSupport
import Testing

/// The machines `a` and `b` change the accounts of one git host before they sync.
@Suite(.timeLimited, .needsDesk, .needs("age")) struct SyncedLoginTests {
  private static let secret = "git/https/example.org"
  private static let lease = "keygate unlock --for 1m --secret-prefix git/https"

  let desk: Desk
  let key: VirtualKey

  init() throws {
    desk = try Desk()
    key = try desk.enroll()
    try desk.makeVault()
    try desk.home.script("a", "exec \"$@\"")
    try desk.home.script("b", "HOME=$HOME/b exec \"$@\"")
    try desk.home.script(
      "helper",
      #"printf 'protocol=https\nhost=example.org\nusername=%s\n%s\n' $2 ${3+password=$3} | keygate credential git $1"#
    )
    try desk.home.script("sync", "for m in a b a; do $m keygate sync folder || exit; done")
    try desk.shell("a helper store old 0 && sync").ends(0)
  }

  /// Each account's password, where an empty one is no login.
  private func expect(
    _ passwords: [String: String], on machines: [String] = ["a", "b"],
    sourceLocation: SourceLocation = #_sourceLocation
  ) throws {
    for machine in machines {
      for (user, password) in passwords {
        let reply = try desk.shell("\(machine) helper get \(user)").ends(0).out
        let expected = password.isEmpty ? "" : "username=\(user)\npassword=\(password)\n"
        #expect(reply == expected, "on \(machine)", sourceLocation: sourceLocation)
      }
    }
  }

  @Test func bothAccountsAreServedUnderALeaseToo() throws {
    try desk.shell("a helper store one 1 && b helper store two 2 && sync").ends(0)
    try expect(["one": "1", "two": "2", "old": "0"])
    try desk.shell("\(Self.lease); helper get one; true", touches: 1, of: key).ends(0, "password=1")
  }

  @Test func aNewPasswordAndAnErasureOutlastTheOtherMachinesLaterChange() throws {
    try desk.shell("a helper store gone 9 && sync").ends(0)
    try desk.shell("a helper store old new && a helper erase gone && b helper store two 2 && sync")
      .ends(0)
    try expect(["old": "new", "gone": "", "two": "2"])
    let leased = try desk.shell(
      "\(Self.lease) >&2; helper get old; helper get gone; true", touches: 1, of: key)
    #expect(leased.out == "username=old\npassword=new\n")
  }

  @Test func replacingARejectedLoginKeepsTheOtherMachinesAccount() throws {
    try desk.shell("b helper store two 2 && a helper erase old && a helper store one 1 && sync")
      .ends(0)
    try expect(["old": "", "one": "1", "two": "2"])
  }

  @Test func theNextChangeKeepsBothForGood() throws {
    try desk.shell("a helper store one 1 && b helper store two 2 && sync").ends(0)
    try desk.shell("b helper erase old").ends(0, "Erased")
    try desk.shell("b keygate secret get \(Self.secret)").ends(0, "\"one\"", "\"two\"")
    try expect(["one": "1", "two": "2", "old": ""], on: ["b"])
  }

  @Test func undoStillBringsBackExactlyTheEarlierValue() throws {
    try desk.shell("helper store old new && helper store one 1").ends(0)
    try desk.shell("keygate secret undo \(Self.secret) && helper store two 2").ends(0)
    try expect(["old": "new", "one": "", "two": "2"], on: ["a"])
  }

  @Test func aValueThatTheLastReleaseWroteIsServedAndWhatItErasedStaysGone() throws {
    let value =
      #"{"logins":[{"password":"2","username":"two"},{"password":"1","username":"one"}],"place":"https://example.org"}"#
    try desk.succeed(["secret", "set", Self.secret], input: value)
    try desk.gitHelper("get").ends(0, "username=two")
    try desk.shell("helper store three 3").ends(0)
    try expect(["one": "1", "two": "2", "three": "3", "old": ""], on: ["a"])
  }
}
