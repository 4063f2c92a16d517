import KeyGateLogins
import KeyGateOS
import KeyGateProof

/// What git says to a credential helper: `key=value` lines, up to a blank one.
package struct GitRequest {
  private var values: [String: SecretBytes] = [:]
  /// Whether this git can send a token by a scheme such as Bearer.
  private var takesTokens = false

  package init() throws {
    var input = InputLines()
    while let line = try input.next(), line.count > 0 {
      guard let equals = line.withUnsafeBytes({ $0.firstIndex(of: UInt8(ascii: "=")) }),
        !line.contains(0)
      else {
        throw Self.malformed("a line is not key=value")
      }
      let key = line[0..<equals].unprotectedText
      let value = line[equals + 1..<line.count]
      if key == "capability[]", value.unprotectedText == Login.schemeAttribute {
        takesTokens = true
      }
      values[key] = value
    }
  }

  package var place: LoginPlace {
    get throws {
      guard let scheme = try text("protocol") else { throw Self.malformed("it names no protocol") }
      return try .git(scheme: scheme, host: text("host") ?? "", path: text("path"))
    }
  }

  /// Whether its secret is good for one use, and so is never stored.
  package var isEphemeral: Bool {
    let answer = values["ephemeral"]?.unprotectedText.lowercased() ?? ""
    return !["", "0", "false", "no", "off"].contains(answer)
  }

  /// What a `get` can use.
  package var wanted: LoginFilter {
    get throws { LoginFilter(username: try text("username"), kind: takesTokens ? nil : .password) }
  }

  /// What an `erase` names. With no secret at all, that is every login of the user or the host.
  package var rejected: LoginFilter {
    get throws { LoginFilter(username: try text("username"), kind: kind, secret: secret) }
  }

  /// What a `store` holds. Nil if git has left the secret out, as it does with a token that it was
  /// not told a helper could take.
  package var login: Login? {
    get throws {
      guard let secret else { return nil }
      guard let username = try text("username") ?? (kind == .token ? "" : nil) else {
        throw Self.malformed("it has a password and no username")
      }
      var login = Login(username: username, password: secret)
      for key in Login.optionalAttributes + [Login.schemeAttribute] {
        login.attributes[key] = try text(key)
      }
      guard login.kind == kind else { throw Self.malformed("it has a credential and no authtype") }
      return login
    }
  }

  private var kind: Login.Kind? {
    if values["credential"] != nil || values[Login.schemeAttribute] != nil { return .token }
    return values["password"] == nil ? nil : .password
  }

  private var secret: SecretBytes? { values[kind == .token ? "credential" : "password"] }

  private func text(_ key: String) throws -> String? {
    try values[key].map { value in
      guard let text = value.withUnsafeBytes({ String(validating: $0, as: UTF8.self) }) else {
        throw Self.malformed("its \(key) is not UTF-8 text")
      }
      return text
    }
  }

  private static func malformed(_ cause: String) -> KeyGateError {
    KeyGateError(
      .invalidInput, "This is no request of git's: \(cause).",
      hint: "Have git call it: `git config --global credential.helper keygate`.")
  }
}
