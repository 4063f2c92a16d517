import KeyGateLogins
import KeyGateOS
import KeyGateProof
import KeyGateStore
import KeyGateVault

// The counterparts of the credential helpers. Reading takes one touch, or none under a lease.
extension Vault {
  /// In place of a digest, it says that a place was just found to have no login.
  private static var noLogin: SecretBytes { SecretBytes("none") }
  /// Docker lists the registries only to ask for the login of each, at once.
  private static let dockerListTime = Duration.seconds(30)

  /// The login for a place, or nil if the vault has none.
  /// - Parameter place: The server that it is for.
  /// - Parameter username: Nil is the login that was stored last.
  public func login(for place: LoginPlace, username: String? = nil) async throws(KeyGateError)
    -> Login?
  {
    try await login(for: place, matching: LoginFilter(username: username, kind: .password))
  }

  package func login(for place: LoginPlace, matching filter: LoginFilter) async throws(KeyGateError)
    -> Login?
  {
    try await context.perform { call in
      let name = place.secretName
      let released = try call.release(
        .giveLogin(tool: place.tool, place: place.address, secrets: [name]), allowsLease: true,
        taking: { try $0.logins(for: place) })
      let found = try StoredLogins(released.secrets[name], for: place).login(matching: filter)
      for echo in found?.echoes ?? [] { call.agent?.noteGiven(try echo.digest, from: name) }
      if released.secrets.isEmpty { call.agent?.noteGiven(Self.noLogin, from: name) }
      return found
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
    let filter = LoginFilter(
      username: username, kind: password == nil ? nil : .password, secret: password)
    return try await eraseLogins(for: place, matching: filter)
  }

  package func eraseLogins(for place: LoginPlace, matching filter: LoginFilter)
    async throws(KeyGateError) -> Bool
  {
    try await context.perform { call in
      // `docker logout` erases each spelling, and git a mistyped password that was never stored.
      guard call.agent?.wasJustGiven(Self.noLogin, from: place.secretName) != true else {
        return false
      }
      let (isErased, emptyPlaces) = try call.secrets.eraseLogins(
        matching: filter, for: place, caller: call.caller())
      for empty in emptyPlaces { call.agent?.noteGiven(Self.noLogin, from: empty.secretName) }
      return isErased
    }
  }

  /// The user name for each registry that Docker has logged in to.
  public func dockerUsernames() async throws(KeyGateError) -> [String: String] {
    try await context.perform { call in
      let pattern = SecretPattern.children(of: LoginPlace.dockerFolder).text
      let purpose =
        call.context.host.tool == nil
        ? "to list them" : "with no further touch for \(Self.dockerListTime.shortText)"
      let action = Action.giveLogin(
        tool: "Docker", place: "each registry, \(purpose)", secrets: [pattern])
      let released = try call.release(
        action, allowsLease: true,
        taking: { opened in
          let values = try opened.values(for: SecretSelection(action))
          guard !values.isEmpty else { return values }
          call.leaseToTool(
            values, complete: [SecretPattern(pattern)], from: opened, for: Self.dockerListTime)
          return values
        })
      var usernames: [String: String] = [:]
      for stored in released.secrets.values.compactMap(StoredLogins.init(decoding:)) {
        usernames[stored.place] = stored.login(matching: LoginFilter())?.username
      }
      return usernames
    }
  }
}
