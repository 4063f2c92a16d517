import KeyGateAgent
import KeyGateEngine
import KeyGateModel
import KeyGateOS
import KeyGateVault

/// What the AWS tools need in order to sign requests.
public struct AWSCredentials: Sendable {
  public let accessKeyID: SecretBytes
  public let secretAccessKey: SecretBytes
  public let sessionToken: SecretBytes?
  /// In ISO 8601, as it was stored.
  public let expiration: String?
  package let permit: Permit
}

// The counterparts of the credential helpers. Reading takes one touch, or none under a lease.
extension Vault {
  /// In place of a digest, it says that a place was just found to have no login.
  private static var noLogin: SecretBytes { SecretBytes("none") }

  /// The login for a place, or nil if the vault has none.
  /// - Parameter place: The server that it is for.
  /// - Parameter username: Nil is the login that was stored last.
  public func login(for place: LoginPlace, username: String? = nil) async throws(KeyGateError)
    -> Login?
  {
    try await context.perform { call in
      let name = place.secretName
      let released = try call.release(
        .giveLogin(tool: place.tool, place: place.address, secrets: [name]), allowsLease: true)
      let login = try StoredLogins(released.secrets[name], for: place).login(named: username)
      if let login {
        call.agent?.noteGiven(try login.digest, from: name)
      } else if released.secrets.isEmpty {
        call.agent?.noteGiven(Self.noLogin, from: name)
      }
      return login
    }
  }

  /// Stores a login. One that ``login(for:username:)`` has just returned takes no touch.
  public func store(_ login: Login, for place: LoginPlace) async throws(KeyGateError) {
    try await context.perform { call in
      guard try call.agent?.wasJustGiven(login.digest, from: place.secretName) != true else {
        return
      }
      try call.secrets.store(login, for: place, caller: call.caller())
    }
  }

  /// Erases the logins for a place that have this name and password, where nil matches any.
  /// ``undo(_:to:)`` on the place's secret brings them back.
  /// - Returns: Whether there was one.
  @discardableResult
  public func eraseLogin(
    for place: LoginPlace, username: String? = nil, password: SecretBytes? = nil
  )
    async throws(KeyGateError) -> Bool
  {
    try await context.perform { call in
      // `docker logout` erases twice, and git erases a mistyped password that was never stored.
      guard call.agent?.wasJustGiven(Self.noLogin, from: place.secretName) != true else {
        return false
      }
      let isErased = try call.secrets.eraseLogin(
        for: place, username: username, password: password, caller: call.caller())
      if username == nil, password == nil {
        call.agent?.noteGiven(Self.noLogin, from: place.secretName)
      }
      return isErased
    }
  }

  /// The user name for each registry that Docker has logged in to.
  public func dockerUsernames() async throws(KeyGateError) -> [String: String] {
    try await context.perform { call in
      let pattern = SecretPattern.children(of: LoginPlace.dockerFolder).text
      let action = Action.giveLogin(
        tool: "Docker", place: "each registry, to list them", secrets: [pattern])
      var usernames: [String: String] = [:]
      for stored in try call.release(action, allowsLease: true).secrets.values.compactMap(
        StoredLogins.init(decoding:))
      {
        usernames[stored.place] = stored.login(named: nil)?.username
      }
      return usernames
    }
  }

  /// The secrets `AWS_ACCESS_KEY_ID` and `AWS_SECRET_ACCESS_KEY` under `prefix`, with
  /// `AWS_SESSION_TOKEN` and `AWS_CREDENTIAL_EXPIRATION` if they are there.
  public func awsCredentials(prefix: String) async throws(KeyGateError) -> AWSCredentials {
    try await context.perform { call in
      let folder = try SecretPattern.folder(named: prefix)
      let names = ["ACCESS_KEY_ID", "SECRET_ACCESS_KEY", "SESSION_TOKEN", "CREDENTIAL_EXPIRATION"]
        .map { folder + "AWS_" + $0 }
      let released = try call.release(
        .giveLogin(tool: "AWS", place: folder, secrets: names), allowsLease: true)
      let values = names.map { released.secrets[$0] }
      // `echo` leaves one, and none of these can hold one.
      for value in values { value?.removeLineEnding() }
      guard let id = values[0], let key = values[1] else {
        let name = names[values[0] == nil ? 0 : 1]
        throw KeyGateError(
          .notFound, "No secret is named \(name.quoted).",
          hint: "Store it with `keygate secret set \(name)`.")
      }
      return AWSCredentials(
        accessKeyID: id, secretAccessKey: key, sessionToken: values[2],
        expiration: values[3]?.unprotectedText, permit: released.permit)
    }
  }
}
