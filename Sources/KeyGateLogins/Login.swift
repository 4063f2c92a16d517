import KeyGateOS

/// A user name and a password or token.
public struct Login: Sendable {
  /// How git sends the secret to a server. An account can have a login of each kind.
  package enum Kind: String, Codable, Sendable {
    case password
    /// git's `credential`, for a scheme such as Bearer. Its user name may be empty.
    case token

    init(attributes: [String: String]?) {
      self = attributes?[Login.schemeAttribute] == nil ? .password : .token
    }
  }

  /// The attribute that makes a login a token.
  package static let schemeAttribute = "authtype"
  /// What git says of a secret besides. An older git knows only some of these, and drops the rest.
  package static let optionalAttributes = ["password_expiry_utc", "oauth_refresh_token"]

  public let username: String
  /// UTF-8 text.
  public let password: SecretBytes
  /// The scheme of a token, and any of the `optionalAttributes`.
  package var attributes: [String: String] = [:]

  public init(username: String, password: SecretBytes) {
    self.username = username
    self.password = password
  }

  package var kind: Kind { Kind(attributes: attributes) }

  /// The same for the same login, and no way back to it.
  package var digest: SecretBytes {
    get throws {
      let fields = [username] + attributes.sorted(by: <).flatMap { [$0, $1] }
      let text = SecretBytes("\(fields.count):" + fields.map { "\($0.utf8.count):\($0)" }.joined())
      text.append(password)
      return try Digest.of(text)
    }
  }

  /// This login as each version of git would send it back, with nothing new in it.
  package var echoes: [Login] {
    var echoes = [self]
    for key in Self.optionalAttributes where attributes[key] != nil {
      for var echo in echoes {
        echo.attributes[key] = nil
        echoes.append(echo)
      }
    }
    return echoes
  }
}

/// Which of a place's logins are meant. What is nil matches any.
package struct LoginFilter: Sendable {
  let username: String?
  let kind: Login.Kind?
  let secret: SecretBytes?

  package init(username: String? = nil, kind: Login.Kind? = nil, secret: SecretBytes? = nil) {
    self.username = username
    self.kind = kind
    self.secret = secret
  }
}
