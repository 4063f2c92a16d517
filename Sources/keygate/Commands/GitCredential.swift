import KeyGate
import KeyGateHelpers
import KeyGateStore

extension Run {
  func credentialGit() async throws {
    switch operand {
    case "capability": try Output.result("version 0\ncapability \(Login.schemeAttribute)")
    case "get": try await giveGitLogin(GitRequest())
    case "store": try await storeGitLogin(GitRequest())
    case "erase": try await eraseGitLogin(GitRequest())
    // git's protocol has a helper ignore an operation that it does not know.
    default: break
    }
  }

  private func storeGitLogin(_ request: GitRequest) async throws {
    let place = try request.place
    guard !request.isEphemeral, let login = try request.login else { return }
    try await prompting(context()) { try await $0.vault.store(login, for: place) }
  }

  private func eraseGitLogin(_ request: GitRequest) async throws {
    let place = try request.place
    guard !request.isEphemeral else { return }
    let isErased = try await prompting(context()) {
      try await $0.vault.eraseLogins(for: place, matching: request.rejected)
    }
    if isErased { noteErased(place) }
  }

  func noteErased(_ place: LoginPlace) {
    noteBesideTool(
      "Erased the login for \(place.address.escaped). `keygate secret undo \(place.secretName)` brings it back."
    )
  }

  /// With no login it prints nothing, and git asks the next helper or the person.
  private func giveGitLogin(_ request: GitRequest) async throws {
    let place = try request.place
    let login: Login?
    do {
      login = try await prompting(context()) {
        try await $0.vault.login(for: place, matching: request.wanted)
      }
    } catch let error as KeyGateError where error.isPersonsRefusal {
      try Output.result("quit=1")
      throw error
    }
    guard let login else { return }
    try Output.result(login.gitReply(for: place))
  }
}
