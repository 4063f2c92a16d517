import KeyGateOS
import KeyGateSimulator
import KeyGateTestSupport
import Testing

@Suite(.timeLimited, .needsDesk, .needs("age", "git", "python3")) struct CredentialHelperTests {
  let desk: Desk
  let key: VirtualKey
  let server: LoginServer

  init() throws {
    desk = try Desk()
    key = try desk.enroll()
    try desk.makeVault()
    try desk.home.write("login", "me:t0ken")
    server = try LoginServer(at: desk)
    try desk.makeRepository(on: server)
    try desk.home.script("person", "case $1 in Username*) echo me ;; *) echo t0ken ;; esac")
  }

  private func git(_ operation: String, _ lines: String...) throws -> Outcome {
    try desk.run("credential", "git", operation, input: lines.map { $0 + "\n" }.joined())
  }

  @Test func aNewLoginIsStoredAndAPushThenCostsOneTouch() throws {
    try desk.shell("export GIT_ASKPASS=person; " + Desk.gitPush, touches: 2, of: key)
    for _ in 1...2 {
      try desk.shell(Desk.gitPush, touches: 1, of: key).ends(
        0, "Give git the login for http://\(server.host)\n")
    }
    #expect(try desk.shell("git -C served/r.git log --all --oneline | wc -l").out == "3\n")
    try desk.shell(
      "keygate unlock --for 1h --secret-prefix git/http && \(Desk.gitPush); true", touches: 1,
      of: key)
    #expect(try !desk.home.read(Home.log).contains("t0ken"))
  }

  @Test func anEraseAfterAPassingRejectionCanBeUndone() throws {
    try desk.shell("export GIT_ASKPASS=person; " + Desk.gitPush).ends(0)
    try desk.home.write("login", "the server has a bad day")
    let hint = try #require(
      desk.shell(Desk.gitPush).ends(128).err.firstMatch(of: /`(keygate secret undo .*)`/)
    ).1
    try desk.home.write("login", "me:t0ken")
    try desk.shell(Desk.gitPush).ends(128, "could not read Username")
    try desk.shell("\(hint) && \(Desk.gitPush)", touches: 2, of: key)
  }

  @Test func aRefusalStopsGitFromAskingElsewhere() throws {
    key.configuration.touch = .decline
    try desk.shell("export GIT_ASKPASS=person; " + Desk.gitPush).ends(128, "told us to quit")
  }

  @Test func oneHostNeverGetsAnothersSecret() throws {
    let long = String(repeating: "a", count: 200)
    let places = [
      "https\nhost=example.org", "http\nhost=example.org", "https\nhost=example.org:8443",
      "https\nhost=example.org_3a8443",
      "https\nhost=example.org\npath=a/b", "https\nhost=example.org\npath=a_2fb",
      "https\nhost=example.org.evil.test",
      "https\nhost=\(long)1", "https\nhost=\(long)2", "https\nhost=ex\u{1b}[2Kample.org",
    ]
    for (number, place) in places.enumerated() {
      try git("store", "protocol=" + place, "username=u", "password=p\(number)").ends(0)
    }
    for (number, place) in places.enumerated() {
      let outcome = try git("get", "protocol=" + place)
      #expect(outcome.out == "username=u\npassword=p\(number)\n" && !outcome.err.contains("\u{1b}"))
    }
    try git("get", "protocol=https\r", "host=Example.ORG\r", "wwwauth[]=Basic\r", "\r").ends(
      0, "password=p0")
    try git("get", "protocol=https", "host=example.org/a_2fb").ends(1, "not the address")
    try desk.run("secret", "rename", "git/https/example.org", "git/https/evil.test").ends(0)
    #expect(
      try git("get", "protocol=https", "host=evil.test").ends(1, "holds no login for").out == "")
  }

  @Test func onlyTheVeryLoginThatWasGivenIsStoredWithNoTouch() throws {
    let host = "protocol=https\nhost=example.org"
    try git("store", host, "username=one", "password=old").ends(0)
    try git("store", host, "username=two", "password=other").ends(0)
    try git("get", host, "username=one").ends(0, "password=old")
    key.clearRecord()
    try git("store", host, "username=one", "password=old").ends(0)
    try git("capability").ends(0)
    #expect(key.touchCount == 0)
    try git("store", host, "username=one", "password=new").ends(0)
    try git("erase", host, "username=one", "password=old").ends(0)
    try git("get", host).ends(0, "username=one\npassword=new")
    try git("erase", host, "username=one", "password=new").ends(0)
    try git("store", host, "username=one", "password=new").ends(0)
    try git("get", host, "username=one").ends(0, "password=new")
    try git("get", host, "username=two").ends(0, "password=other")
  }

  @Test(.needsConda, .needs("openssl")) func dockerLogsInAndOut() throws {
    let request = "-x509 -newkey ed25519 -noenc -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    try desk.shell(
      "openssl req \(request) -keyout key.pem -out root.pem && cat key.pem root.pem >server.pem"
    ).ends(0)
    let server = try LoginServer(at: desk)
    desk.environment["SSL_CERT_FILE"] = desk.home["root.pem"]
    desk.useConda("docker")
    desk.environment["DOCKER_HOST"] = "unix://\(desk.home["no-daemon"])"
    try desk.home.write(".docker/config.json", #"{"credHelpers": {"\#(server.host)": "keygate"}}"#)
    try desk.shell(
      "echo t0ken | docker login -u me --password-stdin \(server.host)", touches: 1, of: key
    ).ends(0, "Login Succeeded")
    // Only someone who is logged in gets this answer. This command of Docker's asks for the login twice.
    try desk.shell("! docker manifest inspect \(server.host)/image", touches: 2, of: key)
      .ends(0, "unknown: {}", "Give Docker the login for \(server.host)")
    #expect(try desk.shell("docker-credential-keygate list").out == "{\"\(server.host)\":\"me\"}\n")
    #expect(try !desk.home.read(".docker/config.json").contains("\"auth\""))
    try desk.shell("docker logout \(server.host)", touches: 1, of: key)
    #expect(
      try desk.shell("echo \(server.host) | docker-credential-keygate get").ends(1).out
        == "credentials not found in native keychain\n")
  }

  @Test func dockerGetsBackALoginOfSeveralLinesAndReadsErrorsOnStdout() throws {
    let login =
      #"{"Secret":"{\n\"key\"\n}","ServerURL":"https://index.docker.io/v1/","Username":"<token>"}"#
    try desk.run("credential", "docker", "store", input: login).ends(0)
    #expect(
      try desk.run("credential", "docker", "get", input: "https://index.docker.io/v1/\n").out
        == login + "\n")
    #expect(
      try desk.run("credential", "docker", "store", input: "{").ends(1).out.contains("not JSON"))
  }

  @Test(.needs("aws")) func theAWSCommandGetsItsKeys() throws {
    desk.environment["AWS_EC2_METADATA_DISABLED"] = "true"
    try desk.home.write(
      ".aws/config", "[default]\ncredential_process = keygate credential aws aws/work\n")
    let show = "aws configure export-credentials --format env"
    try desk.succeed(["secret", "set", "aws/work/AWS_ACCESS_KEY_ID"], input: "AKIATEST\n")
    try desk.shell(show).ends(253, "keygate secret set aws/work/AWS_SECRET_ACCESS_KEY")
    try desk.succeed(
      ["secret", "import", "-", "--prefix", "aws/work"], input: "AWS_SECRET_ACCESS_KEY=a/b+c")
    #expect(
      try desk.shell(show, touches: 1, of: key).out
        == "export AWS_ACCESS_KEY_ID=AKIATEST\nexport AWS_SECRET_ACCESS_KEY=a/b+c\n")
    try desk.succeed(["secret", "set", "aws/work/AWS_SESSION_TOKEN"], input: "session")
    try desk.shell(
      "keygate unlock --for 1h --secret-prefix aws/work; \(show); true", touches: 1, of: key
    ).ends(0, "AWS_SESSION_TOKEN=session")
  }
}
