import Glibc
import KeyGate
import KeyGateSimulator
import KeyGateTestSupport
import Testing

@Suite(.timeLimited, .needsDesk, .needs("age")) struct AdoptionTests {
  let at: VaultDesk
  private static let adopting = "keygate secret adopt shop/.env --yes"

  init() throws { at = try VaultDesk() }

  private var file: String { get throws { try at.home.read("shop/.env") } }

  @Test func onlyTheSecretsChangeAndTheProgramSeesWhatItSaw() throws {
    func text(_ values: [String], mark: String) -> String {
      "\u{feff}# The shop\r\nPORT=3000\r\n\r\nexport DB_PASSWORD = \"\(values[0])\"  # rotated\r\n"
        + "API_TOKEN='\(values[1])'\nTLS_KEY\(mark)=\(values[2])\r\nURL=\(values[3]) # live\r\nEMPTY_SECRET=\r\n"
        + "DSN=x://u:${DB_PASSWORD}@h\r\nJWT_SECRET=`\(values[4])`"
    }
    let values = [#"a\"b\nc"#, "two\nlines $X", "aGVsbG8=", "postgres://u:pw@h/db", "q'#\""]
    try at.home.write("shop/.env", text(values, mark: ":base64"), mode: 0o640)
    let printing = ["env", "--env-file", "shop/.env", "--format", "json"]
    let before = try [[], ["--expand"]].map { try at.desk.run(printing + $0).ends(0).out }

    let outcome = try at.run(Self.adopting).ends(
      0, "Moved 5 secrets to shop/", ".env -- COMMAND", "Add --expand if")
    #expect(!outcome.err.contains("u:pw") && !outcome.err.contains("git"))
    let names = ["DB_PASSWORD", "API_TOKEN", "TLS_KEY", "URL", "JWT_SECRET"]
    #expect(
      try Array(file.utf8) == Array(text(names.map { "keygate://shop/\($0)" }, mark: "").utf8))
    #expect(try [[], ["--expand"]].map { try at.desk.run(printing + $0).ends(0).out } == before)
    #expect(try at.desk.shell("stat -c %a shop/.env; ls -A shop").out == "640\n.env\n")
    try at.run(Self.adopting, touches: 0).ends(0, "Nothing was moved")
  }

  @Test func thePersonCorrectsTheGuess() throws {
    try at.home.write("shop/.env", "PORT=3000\nLICENCE=abc\nCACHE_KEY=v2\n")
    try at.run("keygate secret adopt shop/.env", touches: 0, status: 2).ends(
      2, "CACHE_KEY", "--yes")
    try at.desk.onTerminal("secret", "adopt", "shop/.env").answer(["stays   PORT": "n"]).wait()
      .ends(1)
    #expect(at.key.touchCount == 0)
    let child = try at.desk.onTerminal("secret", "adopt", "shop/.env")
    try child.answer([
      "secret  CACHE_KEY": "7", "not numbers from 1 to 3": "2, 3", "secret  LICENCE": "",
    ])
    try child.wait().ends(0, "Names: shop/LICENCE\r")
    #expect(try file == "PORT=3000\nLICENCE=keygate://shop/LICENCE\nCACHE_KEY=v2\n")
  }

  @Test func theFileStaysUnlessTheVaultHasItsSecrets() throws {
    try at.home.write("shop/.env", "TOKEN=mine\n")
    at.key.configuration.touch = .decline
    try at.desk.shell(Self.adopting).ends(1)
    at.key.configuration.touch = .after(.zero)
    try at.home.script(
      "age", #"[ "$1" = --decrypt ] || [ "$1" = -d ] || exit 1; exec /usr/bin/age "$@""#)
    try at.run(Self.adopting, status: 1)
    try at.run("rm bin/age; printf other | keygate secret set shop/TOKEN")
    try at.run(Self.adopting, status: 1).ends(1, "other values for: shop/TOKEN", "--prefix")
    #expect(try file == "TOKEN=mine\n" && at.value("shop/TOKEN") == "other")
  }

  @Test func aChangeToTheFileDuringTheTouchIsKept() throws {
    try at.home.write("shop/.env", "TOKEN=mine\n")
    at.key.configuration.touch = .manual
    let child = try at.desk.start("secret", "adopt", "shop/.env", "--yes")
    try at.key.awaitBlink()
    try at.home.write("shop/.env", "TOKEN=mine\nPORT=1\n")
    try eventually("a touch") { at.key.touch() }
    try child.wait().ends(1, "The secrets are in the vault", "has changed")
    #expect(try at.desk.shell("ls -A shop; cat shop/.env").out == ".env\nTOKEN=mine\nPORT=1\n")
  }

  @Test func anOverriddenLineKeepsItsValueAndALinkStaysALink() throws {
    try at.home.write("my shop/.env.production", "TOKEN=old\nTOKEN=new\n")
    try at.run(
      "ln -s 'my shop/.env.production' link; ln 'my shop/.env.production' hard", touches: 0)
    try at.run("keygate secret adopt link --yes && test -L link").ends(0, "hard link")
    #expect(try at.value("my_shop/production/TOKEN.line1") == "old")
    try at.run("keygate exec --env-file link printenv TOKEN").ends(0, "new\n")
  }

  @Test func aSecretBesideAVariableStaysWithAWarning() throws {
    try at.home.write(
      "shop/.env_prod",
      "A=x://u:hunter2@${HOST}\nPASSWORD=a${b}c\nC=x://u:${PW}@h\nTOKEN=${OTHER}\nKEY=k\n")
    let notes = try at.run("keygate secret adopt shop/.env_prod --yes").ends(0, "to shop/prod/").err
    #expect(notes.matches(of: /warning: (\w+) \(line/).map(\.1) == ["A", "PASSWORD"])
  }

  @Test(.needs("git")) func aRepositoryThatGitCannotReadIsNotTakenForNone() throws {
    try at.home.write("shop/.env", "TOKEN=s3cret\n")
    try at.run("git init; echo '[broken' >.git/config", touches: 0)
    try at.run(Self.adopting).ends(0, "git could not say")
  }

  @Test(
    .needs("git"),
    arguments: [
      ("git add .env", true), ("git add .env; git commit -m a", true),
      ("git add .env; git commit -m a; git rm --cached .env; git commit -m b", true),
      ("echo .env >.gitignore; git add .; git commit -m a", false),
      ("mv .env new; echo PORT=1 >.env; git add .env; git commit -m a; mv new .env", false),
    ])
  func itSaysWhetherGitHasTheOldFile(history: String, isThere: Bool) throws {
    try at.home.write("shop/.env", "PORT=1\nTOKEN=s3cret\n")
    try at.home.write(".gitconfig", "[user]\nname = t\nemail = t@t\n")
    try at.run("cd shop; git init; \(history)", touches: 0)
    let warning = "git still has the old file, with the values of TOKEN."
    #expect(try at.run(Self.adopting).err.contains(warning) == isThere)
  }
}

@Suite(.timeLimited) struct SecretGuessTests {
  private static let secrets = [
    "AWS_SECRET_ACCESS_KEY=x", "PGPASSWORD=postgres", "db.password=1234", "githubToken=x",
    "REDIS_URL=redis://:pw@host:6379", "MYSQL=me:pw@tcp(host)/db", "CONN=Server=h;Password=p",
    "SENTRY_DSN=https://0123456789abcdef0123456789abcdef@o1.example/2",
    "SLACK=https://hooks.example/T0/B0/a1B2c3D4e5F6g7H8i9J0k1L2",
    "STRIPE=sk_live_a1B2c3D4e5F6g7H8i9J0k1",
    "PEM='-----BEGIN PRIVATE KEY-----'", "PASSWORD=pa$word", "ERRORS=https://abc@o1.example/2",
    "CACHE=redis://pw@host", "SLACK_WEBHOOK_URL=https://h.example/a",
    "VAULT_SECRET_ID=x", "HEROKU=0f8fad5b-d9cb-469f-a165-70867728950e", "DB_PASS='${not}'",
  ]
  private static let settings = [
    "PORT=3000", "NODE_ENV=production", "DEBUG=true", "API_URL=https://example.org:8443/v1",
    "AUTH_URL=https://login.example.org/token", "TOKEN_TTL=3600", "JWT_EXPIRES_IN=7d",
    "USE_AUTH=true",
    "TLS_KEY_FILE=/etc/tls/key.pem", "NEXT_PUBLIC_KEY=pk_a1B2c3D4e5F6g7H8i9J0k1",
    "MAIL=me@example.org",
    "KEYBOARD=us", "BLOG=https://example.org/@me", "URL=x://u:${PW}@h", "TOKEN=op://a/b/c",
    "DATABASE_URL=postgres://me@localhost:5432/db",
  ]

  @Test(arguments: secrets + settings) func aLineIsTakenForWhatItIs(line: String) async throws {
    let home = try Home()
    try home.write(".env", line)
    let vault = KeyGateContext(virtualKeys: [], home: home.path).vault
    let plan = try await vault.planAdoption(ofFileAtPath: home[".env"])
    #expect(plan.entries.map(\.isSecret) == [Self.secrets.contains(line)])
    withExtendedLifetime(home) {}
  }
}
