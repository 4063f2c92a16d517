import FoundationEssentials
import KeyGate

private struct DockerLogin: Codable {
  let serverURL: String
  let username: String
  let secret: String

  private enum CodingKeys: String, CodingKey {
    case serverURL = "ServerURL"
    case username = "Username"
    case secret = "Secret"
  }
}

extension Run {
  /// Docker knows a miss by exactly these words.
  private static let dockerMiss = "credentials not found in native keychain"

  /// Docker reads a failure from stdout.
  func credentialDocker() async throws -> Ending {
    do {
      if try await serveDocker() { return .done }
      try Output.result(Self.dockerMiss)
      return .failed(status: 1)
    } catch {
      let error = KeyGateError(error)
      try Output.result("\(error.messageWithAttempts) \(error.hint)")
      return .failed(status: error.code == .usage ? 2 : 1)
    }
  }

  /// Returns false for a miss.
  private func serveDocker() async throws -> Bool {
    switch operand {
    case "get":
      let server = try readDockerRequest().unprotectedText.trimmed
      let place = try LoginPlace.docker(server)
      guard let login = try await prompting(context(), { try await $0.vault.login(for: place) })
      else { return false }
      try Output.verbatimJSON(
        DockerLogin(
          serverURL: server, username: login.username, secret: login.password.unprotectedText))
    case "store":
      let json = try readDockerRequest().withUnsafeBytes { Data($0) }
      guard let given = try? JSONDecoder().decode(DockerLogin.self, from: json) else {
        throw KeyGateError(
          .invalidInput, "The input is not JSON with ServerURL, Username and Secret.",
          hint: "Use `docker login`.")
      }
      let place = try LoginPlace.docker(given.serverURL)
      let login = Login(username: given.username, password: SecretBytes(given.secret))
      try await prompting(context()) { try await $0.vault.store(login, for: place) }
    case "erase":
      let place = try LoginPlace.docker(readDockerRequest().unprotectedText.trimmed)
      if try await prompting(context(), { try await $0.vault.eraseLogin(for: place) }) {
        noteErased(place)
      }
    case "list":
      try Output.verbatimJSON(
        try await prompting(context()) { try await $0.vault.dockerUsernames() })
    case "version": try Output.result("docker-credential-keygate (KeyGate) \(keyGateVersion)")
    default: throw invocation.misuse("\(operand.quoted) is not an operation of Docker's.")
    }
    return true
  }

  private func readDockerRequest() throws -> SecretBytes {
    try SecretBytes(reading: 0, named: "The request", limit: 1 << 20, timeout: timeout())
  }
}
