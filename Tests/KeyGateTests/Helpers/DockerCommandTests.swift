import KeyGate
import KeyGateSimulator
import KeyGateTestSupport
import Testing

/// The real Docker and Compose, with KeyGate as `credsStore` and a stand-in for the engine.
@Suite(.timeLimited, .needsDesk, .needsConda, .needs("age", "python3")) struct DockerCommandTests {
  private static let registries = ["one", "two", "three"]

  let desk: Desk
  let key: VirtualKey
  let engine: Child

  init() throws {
    desk = try Desk()
    key = try desk.enroll()
    try desk.makeVault()
    desk.useConda("docker", "docker-compose")
    let program = "\(repository)/Tests/KeyGateTests/Fixtures/docker_engine.py"
    engine = try desk.launch(["env", "-u", "LD_PRELOAD", "/usr/bin/python3", program, "engine"])
      .awaits("listening")
    desk.environment["DOCKER_HOST"] = "unix://\(desk.home["engine"])"
    try desk.home.write(".docker/config.json", #"{"credsStore": "keygate"}"#)
    for name in Self.registries {
      try store(for: "\(name).invalid", name)
    }
  }

  private func store(for server: String, _ password: String) throws {
    let login = #"{"ServerURL":"\#(server)","Username":"me","Secret":"\#(password)"}"#
    try desk.succeed(["credential", "docker", "store"], input: login)
  }

  private func expectEngineHasEveryPassword() throws {
    let passwords = try desk.home.read("passwords").split(separator: "\n").map(String.init)
    #expect(passwords.sorted() == Self.registries.sorted())
  }

  @Test func composePullsThreeImagesAtOnce() throws {
    let services = Self.registries.map { "  \($0): {image: \($0).invalid/image}\n" }
    try desk.home.write("compose.yaml", "name: test\nservices:\n" + services.joined())
    let pull = try desk.start("docker-compose pull", untilWaiting: 2, for: key)
    key.touchFromNowOn()
    try pull.wait().ends(0)
    try expectEngineHasEveryPassword()
  }

  @Test func aLegacyBuildTakesOneTouchWhichServesNoOtherProgram() throws {
    try desk.home.write("app/Dockerfile", "FROM scratch\n")
    let get = "echo one.invalid | docker-credential-keygate get"
    try desk.shell("DOCKER_BUILDKIT=0 docker build app", touches: 1, of: key)
      .ends(0, "each registry, with no further touch for 30s")
    try expectEngineHasEveryPassword()
    try desk.shell("DOCKER_BUILDKIT=0 docker build app && \(get)", touches: 2, of: key)
    try desk.shell("docker-credential-keygate list && \(get)", touches: 2, of: key)
  }

  @Test func loggingOutTakesOneTouchUnlessTheRegistryHasTwoSpellings() throws {
    try desk.shell("docker logout unknown.invalid", touches: 1, of: key)
    try desk.shell("docker logout one.invalid", touches: 1, of: key)
    try store(for: "https://two.invalid", "other")
    try desk.shell("docker logout two.invalid", touches: 2, of: key)
    #expect(try desk.shell("docker-credential-keygate list").out == "{\"three.invalid\":\"me\"}\n")
  }

  @Test(arguments: ["version", "--version", "-v"]) func itTellsItsVersion(word: String) throws {
    #expect(
      try desk.shell("docker-credential-keygate \(word)", touches: 0, of: key).out
        == "docker-credential-keygate (KeyGate) \(keyGateVersion)\n")
  }
}
