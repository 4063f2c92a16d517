import KeyGatePAMEditor
import KeyGateSimulator
import Testing

private let shared = [
  "common-auth": """
  auth\t[success=1 default=ignore]\tpam_unix.so nullok
  auth\trequisite\tpam_deny.so
  auth\trequired\tpam_permit.so
  """,
  "common-account": "account required pam_unix.so\n",
  "system-auth": "auth sufficient pam_unix.so\nauth required pam_deny.so\n",
  "loop": "@include loop\n@include loop\n",
  "with-key": PamMode(.passwordless, .verify).line,
]

private func includes(_ name: String) -> PamStack? { shared[name].map(stack) }
private func stack(_ text: String) -> PamStack { PamStack(Array(text.utf8)) }
private func text(_ stack: PamStack) -> String { String(decoding: stack.bytes, as: UTF8.self) }

private let both = PamMode(.secondFactor, .touch)
private let either = PamMode(.passwordless, .verify)

@Suite(.timeLimited) struct PamStackTests {
  /// In each stack, `<` marks where the passwordless line goes and `>` the second factor's.
  @Test(arguments: [
    "#%PAM-1.0\n\nsession required pam_limits.so\n<@include common-auth\n>@include common-account\n",
    "@include common-account\nauth requisite pam_nologin.so\n<@include common-auth\n>",
    "auth sufficient pam_rootok.so\n<@include common-auth\n>",
    "auth required pam_env.so\n<>auth include system-auth\n",
    "<auth substack system-auth\n-auth optional pam_gnome_keyring.so\n>",
    "<AUTH Required \\\n# why\n  /lib/security/pam_unix.so # café \\\n>account required pam_unix.so",
    "auth [ success = 1 default=ignore ] pam_succeed_if.so\nauth requisite pam_deny.so\n"
      + "<auth required pam_unix.so\n>",
  ])
  func theLineGoesWhereItIsSafeAndComesOutAgain(marked: String) throws {
    let original = stack(marked.filter { !"<>".contains($0) })
    for (mode, mark, other) in [(either, "<", both), (both, ">", either)] {
      let expected = marked.map {
        "\($0)" == mark ? mode.line + "\n" : "<>".contains($0) ? "" : "\($0)"
      }
      let enabled = try original.enabling(mode, includes: includes)
      #expect(text(enabled) == expected.joined())
      #expect(try enabled.enabling(mode, includes: includes) == enabled)
      #expect(
        try enabled.enabling(other, includes: includes)
          == original.enabling(other, includes: includes))
      #expect(enabled.disabling(includes: includes) == original)
    }
  }

  @Test func aLastLineWithNoNewlineIsNotJoined() throws {
    let enabled = try stack("@include common-auth").enabling(both, includes: includes)
    #expect(text(enabled) == "@include common-auth\n\(both.line)\n")
  }

  @Test(arguments: [
    ("", both, PamObstacle.nothingRefuses),
    ("auth sufficient pam_unix.so\n", both, .nothingRefuses),
    ("auth required pam_exec.so /bin/check\n", either, .noPasswordRule),
    ("\n@include common-auth\r\n", both, .unreadableLine(2)),
    ("\u{FEFF}@include common-auth\n", both, .unreadableLine(1)),
    ("auth [success=maybe] pam_unix.so\n", both, .unreadableLine(1)),
    ("auth required pam_unix.so \\\n", both, .unreadableLine(1)),
    ("@include missing\n", either, .unreadableInclude("missing")),
    ("@include loop\n", either, .unreadableInclude("loop")),
    ("@include common-auth\nauth required pam_keygate.so\n", both, .foreignLine(2)),
    ("auth include with-key\n", both, .alreadyIncluded),
    ("auth [success=1 default=ignore] pam_a.so\n@include common-auth\n", either, .jumpOrReset),
    ("auth [success=1 default=bad] pam_unix.so\n", both, .jumpOrReset),
    ("auth [default=reset] pam_a.so\n@include common-auth\n", both, .jumpOrReset),
  ])
  func aStackThatIsNotUnderstoodIsRefused(text: String, mode: PamMode, why: PamObstacle) {
    #expect(throws: why) { try stack(text).enabling(mode, includes: includes) }
  }

  @Test func disablingKeepsOtherPeoplesLines() {
    let others = "nonsense\r\nauth optional pam_keygate.so\n# \(both.line)\n"
    #expect(text(stack("\(both.line)\r\n" + others).disabling(includes: includes)) == others)
  }

  @Test func disablingDoesNotTurnAJumpOverTheKeyIntoOneOverThePassword() {
    let jump = "auth [success=1 default=ignore] pam_succeed_if.so user ingroup guests\n"
    let edited = stack("\(jump)\(either.line)\nauth required pam_unix.so\n")
    let statements = edited.disabling(includes: includes).lines.map(\.statement)
    #expect(statements[1] == .rule(.actions(["default": .ignore]), module: "pam_permit.so"))
    #expect(statements[2] == .rule(.required, module: "pam_unix.so"))
  }
}
