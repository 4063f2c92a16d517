import KeyGate
import KeyGateStore
import Testing

@Suite(.timeLimited) struct EverydaySecretsTests {
  private func secrets(_ patterns: String) throws -> EverydaySecrets {
    EverydaySecrets(
      try Settings(parsing: Array("lease-secrets = \(patterns)".utf8), path: "config"))
  }

  @Test(arguments: [
    ("TOKEN", true), ("dev/a/b", true), ("products/X", true), ("preprod/X", true), ("prod", false),
    ("prod/X", false), ("app/prod", false), ("app/prod/db/X", false), ("PROD/X", false),
    ("/prod//X", false), ("a/production/X", false),
  ])
  func theDefaultLeavesOutProdAtAnyDepth(name: String, isCovered: Bool) {
    #expect(EverydaySecrets(Settings()).contains(name) == isCovered)
  }

  @Test(arguments: [
    ("dev/*", "dev/A", true), ("dev/*", "dev/x/A", false), ("dev/*", "dev", false),
    ("dev/**", "dev/x/A", true), ("dev/", "dev/x/A", true), ("dev/**", "devops", false),
    ("*/TOKEN", "a/TOKEN", true), ("*/TOKEN", "TOKEN", false), ("**/*_KEY", "a/b/AWS_KEY", true),
    ("**, !prod", "prod/a/X", false), ("**, !dev/*", "dev/a/X", true),
    ("a/**/z", "a/z", true), ("!dev/root, dev/**", "dev/root", false),
    ("dev/A, web/*,", "web/B", true),
    ("\"Dev/*\" # mine", "dev/a", true),
  ])
  func patternsMeanWhatTheManualSays(patterns: String, name: String, isCovered: Bool) throws {
    #expect(try secrets(patterns).contains(name) == isCovered)
  }

  @Test(arguments: ["", "!prod/**", "** !prod/**", "dev**", "**, !", "**, !!a", "dev/[ab]", "a;b"])
  func anAmbiguousListIsRefused(patterns: String) {
    #expect(throws: KeyGateError.self) { try secrets(patterns) }
  }
}
