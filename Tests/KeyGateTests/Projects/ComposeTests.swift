import FoundationEssentials
import KeyGateTestSupport
import Testing

@Suite(.timeLimited, .needsDesk, .needsConda, .needs("age")) struct ComposeTests {
  @Test func theRecipeHandsTheContainerTheSecret() throws {
    let secret = "postgres://me:p$a${ss} #'\"@db"
    let at = try VaultDesk(["shop/DATABASE_URL": secret])
    at.desk.useConda("docker")
    try at.run(
      "mkdir -p .docker/cli-plugins; ln -s \(Desk.condaPrograms)/docker-compose .docker/cli-plugins",
      touches: 0)
    at.desk.environment["COMPOSE_PROJECT_NAME"] = "shop"
    try at.home.write(
      "compose.yaml", recipe(in: "projects", containing: "# compose.yaml", language: "yaml"))
    try at.home.write("keygate.env", "DATABASE_URL=keygate://shop/DATABASE_URL\n")
    let command = try recipe(in: "projects", containing: "docker compose").replacing(
      " up\n", with: "")
    #expect(try at.desk.composeEnvironment(command) == ["DATABASE_URL": secret])
    try at.run("docker compose config", touches: 0, status: 1).ends(
      1, "start this with keygate exec")
  }
}

extension Desk {
  /// What the service `web` would get. Compose prints each `$` as two.
  func composeEnvironment(_ command: String) throws -> [String: String] {
    struct Project: Decodable {
      struct Service: Decodable { let environment: [String: String] }
      let services: [String: Service]
    }
    let json = try shell(command + " config --format json").ends(0).bytes
    let web = try JSONDecoder().decode(Project.self, from: Data(json)).services["web"]
    return try #require(web).environment.mapValues { $0.replacing("$$", with: "$") }
  }
}
