import KeyGate
import KeyGateOS

/// What git says to a credential helper: `key=value` lines, up to a blank one.
private struct GitRequest {
  /// What git wants back with a password, where it gave them.
  private static let keptAttributes = ["password_expiry_utc", "oauth_refresh_token"]

  private var values: [String: SecretBytes] = [:]

  init() throws {
    var input = InputLines()
    while let line = try input.next(), line.count > 0 {
      guard let equals = line.withUnsafeBytes({ $0.firstIndex(of: UInt8(ascii: "=")) }),
        !line.contains(0)
      else {
        throw Self.malformed("a line is not key=value")
      }
      values[line[0..<equals].unprotectedText] = line[equals + 1..<line.count]
    }
  }

  var password: SecretBytes? { values["password"] }
  var username: String? { get throws { try text("username") } }

  var place: LoginPlace {
    get throws {
      guard let scheme = try text("protocol") else { throw Self.malformed("it names no protocol") }
      return try .git(scheme: scheme, host: text("host") ?? "", path: text("path"))
    }
  }

  var login: Login {
    get throws {
      guard let username = try username, let password else {
        throw Self.malformed("it lacks a username or a password")
      }
      var login = Login(username: username, password: password)
      for key in Self.keptAttributes { login.attributes[key] = try text(key) }
      return login
    }
  }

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

extension Run {
  func credentialGit() async throws {
    // git's protocol has a helper ignore an operation that it does not know.
    guard ["get", "store", "erase"].contains(operand) else { return }
    let request = try GitRequest()
    let place = try request.place
    switch operand {
    case "get": try await giveGitLogin(for: place, username: request.username)
    case "store":
      try await prompting(context()) { try await $0.vault.store(request.login, for: place) }
    default:
      let isErased = try await prompting(context()) {
        try await $0.vault.eraseLogin(
          for: place, username: request.username, password: request.password)
      }
      if isErased { noteErased(place) }
    }
  }

  func noteErased(_ place: LoginPlace) {
    Output.note(
      "Erased the login for \(place.address.escaped). `keygate secret undo \(place.secretName)` brings it back."
    )
  }

  /// With no login it prints nothing, and git asks the next helper or the person.
  private func giveGitLogin(for place: LoginPlace, username: String?) async throws {
    let login: Login?
    do {
      login = try await prompting(context()) {
        try await $0.vault.login(for: place, username: username)
      }
    } catch let error as KeyGateError where error.isPersonsRefusal {
      try Output.result("quit=1")
      throw error
    }
    guard let login else { return }
    let fields =
      [("username", SecretBytes(login.username)), ("password", login.password)]
      + login.attributes.sorted(by: <).map { ($0, SecretBytes($1)) }
    let reply = SecretBytes()
    for (key, value) in fields {
      guard !value.contains(0x0a), !value.contains(0x0d), !value.contains(0),
        key.isAlphanumeric(or: "_")
      else {
        throw KeyGateError(
          .invalidInput,
          "The login for \(place.address) holds a line break, which git cannot be given.",
          hint: "Run `keygate secret remove \(place.secretName)`, then log in again.")
      }
      reply.append("\(key)=".utf8)
      reply.append(value)
      reply.append("\n".utf8)
    }
    try Output.result(reply)
  }
}

extension KeyGateError {
  /// The person said no, or failed to say yes. A tool should then stop, and not look elsewhere.
  var isPersonsRefusal: Bool {
    attempts != nil || [.cancelled, .notApproved, .declined, .timedOut].contains(code)
  }
}
