import KeyGateLogins
import KeyGateOS
import KeyGateProof

extension Login {
  /// What a credential helper prints for git.
  package func gitReply(for place: LoginPlace) throws -> SecretBytes {
    let reply = SecretBytes(kind == .token ? "capability[]=\(Login.schemeAttribute)\n" : "")
    for (key, value) in gitFields {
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
    return reply
  }

  private var gitFields: [(key: String, value: SecretBytes)] {
    let hasUser = kind == .password || !username.isEmpty
    let user = hasUser ? [("username", SecretBytes(username))] : []
    let secret = (kind == .token ? "credential" : "password", password)
    return user + [secret] + attributes.sorted(by: <).map { ($0, SecretBytes($1)) }
  }
}
