import KeyGateEngine
import KeyGateModel
import KeyGateOS

extension VaultSecrets {
  package func store(_ login: Login, for place: LoginPlace, caller: Caller) throws {
    guard login.password.withUnsafeBytes({ String(validating: $0, as: UTF8.self) }) != nil else {
      throw KeyGateError(
        .invalidInput, "The password is not UTF-8 text, so it was not stored.",
        hint: "Type it in a UTF-8 locale, or use a token.")
    }
    let action = Action.storeLogin(tool: place.tool, place: place.address, secret: place.secretName)
    try changeLogins(for: place, action, caller) { logins in
      logins.add(login, keepingOtherUsers: place.hasManyUsers)
      return true
    }
  }

  /// The secret's old value stays in its history. Returns whether there was such a login.
  package func eraseLogin(
    for place: LoginPlace, username: String?, password: SecretBytes?, caller: Caller
  ) throws -> Bool {
    let action = Action.eraseLogin(tool: place.tool, place: place.address, secret: place.secretName)
    return try changeLogins(for: place, action, caller) {
      $0.remove(username: username, password: password)
    }
  }

  /// `edit` returns whether it changed anything, and so does this.
  @discardableResult
  private func changeLogins(
    for place: LoginPlace, _ action: Action, _ caller: Caller, edit: (inout StoredLogins) -> Bool
  ) throws -> Bool {
    let name = place.secretName
    var isChanged = false
    try change(action, for: caller) { contents, time in
      var logins = try StoredLogins(contents.histories[name]?.current?.copy, for: place)
      isChanged = edit(&logins)
      guard isChanged else { return }
      guard let value = try logins.value else { return contents.erase(name, at: time) }
      try VaultContents.check(name: name, value: value)
      contents.set(name, to: value, at: time)
    }
    return isChanged
  }
}
