import FoundationEssentials
import KeyGateCrypto
import KeyGateModel
import KeyGateOS

/// A user name and a password or token.
public struct Login: Sendable {
  public let username: String
  /// UTF-8 text.
  public let password: SecretBytes
  /// What git says of the password besides, such as when it expires.
  package var attributes: [String: String] = [:]

  public init(username: String, password: SecretBytes) {
    self.username = username
    self.password = password
  }

  /// The same for the same login, and no way back to it.
  package var digest: SecretBytes {
    get throws {
      let text = SecretBytes("\(username.utf8.count):\(username)")
      text.append(password)
      return try Digest.of(text)
    }
  }
}

/// The logins for one place, as the JSON value of its secret.
package struct StoredLogins: Codable {
  private struct Entry: Codable {
    let username: String
    let password: String
    let attributes: [String: String]?
  }

  /// The `LoginPlace.address` that they are for, so that a renamed secret goes to no other host.
  package let place: String
  /// The latest first.
  private var logins: [Entry] = []

  /// It is empty if there is no value.
  package init(_ value: SecretBytes?, for place: LoginPlace) throws {
    guard let value else {
      self.place = place.address
      return
    }
    guard let stored = Self(decoding: value), stored.place.utf8.elementsEqual(place.address.utf8)
    else {
      throw KeyGateError(
        .conflict, "The secret \(place.secretName.quoted) holds no login for \(place.address).",
        hint: "Rename or remove that secret, then log in again with \(place.tool).")
    }
    self = stored
  }

  package init?(decoding value: SecretBytes) {
    guard
      let stored = try? JSONDecoder().decode(Self.self, from: value.withUnsafeBytes { Data($0) })
    else { return nil }
    self = stored
  }

  /// Nil once no login is left.
  var value: SecretBytes? { get throws { logins.isEmpty ? nil : SecretBytes(try json()) } }

  /// With no `username`, the one that was stored last.
  package func login(named username: String?) -> Login? {
    guard let entry = logins.first(where: { username == nil || $0.username == username }) else {
      return nil
    }
    var login = Login(username: entry.username, password: SecretBytes(entry.password))
    login.attributes = entry.attributes ?? [:]
    return login
  }

  mutating func add(_ login: Login, keepingOtherUsers: Bool) {
    let entry = Entry(
      username: login.username, password: login.password.unprotectedText,
      attributes: login.attributes.isEmpty ? nil : login.attributes)
    logins = [entry] + logins.filter { keepingOtherUsers && $0.username != login.username }
  }

  /// What is nil matches any login. Returns whether one went.
  mutating func remove(username: String?, password: SecretBytes?) -> Bool {
    let before = logins.count
    logins.removeAll {
      (username == nil || $0.username == username)
        && password?.matches(SecretBytes($0.password)) != false
    }
    return logins.count < before
  }
}
