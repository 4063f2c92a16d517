import FoundationEssentials
import KeyGateOS
import KeyGateProof

extension Action {
  /// A signature with an SSH key. It throws unless `signing` agrees with the bytes in it.
  ///
  /// The key signs none of these words. `keygate log --verify` works them out again from what it did
  /// sign, so they are part of the log's format. What a stranger can choose always comes last.
  package init(_ signing: SSHSigning, with credential: Credential) throws {
    let kind: Kind
    let words: String
    switch try SignedData(Array(signing.data), for: credential) {
    case .login(let login):
      kind = .sshLogin
      words = try signing.words(for: login)
    case .message(let message):
      kind = .sshSign
      words = try signing.words(for: message)
    }
    let forwarded = signing.server.map { "Forwarded through \($0): \(words)" }
    self.init(kind, forwarded ?? words.prefix(1).uppercased() + words.dropFirst())
    ssh = signing
  }
}

extension SSHSigning {
  fileprivate func words(for login: SignedData.Login) throws -> String {
    guard login.hostKey == nil || login.hostKey?.fingerprint == hostKey else {
      throw MalformedSSHData()
    }
    let unnamed = hostKey.map { "a host that KeyGate cannot name (\($0))" }
    return "log in to \(hostName ?? unnamed ?? "an unidentified host") as \(login.user.quoted)"
  }

  fileprivate func words(for message: SignedData.Message) throws -> String {
    guard let bytes = gitObject.map(Array.init) else {
      let use = message.namespace == Envelope.name ? ", which passes sudo or a rule" : ""
      return
        "sign data that KeyGate cannot see, for the namespace \(message.namespace.quoted)\(use)"
    }
    guard message.namespace == "git", message.isHash(of: bytes), let object = GitObject(bytes)
    else {
      throw MalformedSSHData()
    }
    let place = repository ?? "a repository that KeyGate could not find"
    return "in \(place), sign \(object.description)"
  }
}
