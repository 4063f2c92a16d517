/// One step that `ssh-add -h` allows a key: from this machine or a server, to a host.
package struct Destination: Codable, Equatable, Sendable {
  /// A host, with the keys that `known_hosts` had for it when the key was added.
  private struct Host: Codable, Equatable, Sendable {
    /// A pattern. It is empty for any user.
    let user: String
    /// It is empty for this machine.
    let name: String
    private var keys: [[UInt8]] = []
    private var authorities: [[UInt8]] = []

    init(_ bytes: [UInt8]) throws {
      var reader = SSHReader(bytes)
      user = try reader.text()
      name = try reader.text()
      try reader.expect(Destination.noExtensions)
      while !reader.rest.isEmpty {
        let key = try reader.string()
        if try reader.byte() == 0 { keys.append(key) } else { authorities.append(key) }
      }
    }

    /// Nil stands for this machine.
    func has(_ key: SSHPublicKey?) -> Bool {
      guard let key else { return name.isEmpty && keys.isEmpty && authorities.isEmpty }
      guard let certificate = HostCertificate(key) else { return keys.contains(key.bytes) }
      return authorities.contains(certificate.authority) && certificate.isFor(host: name)
    }
  }

  private static let noExtensions = "".sshString

  private let from: Host
  private let to: Host

  init(reading outer: inout SSHReader) throws {
    var reader = try outer.nested()
    from = try Host(reader.string())
    to = try Host(reader.string())
    try reader.expect(Self.noExtensions)
    try reader.checkIsAtEnd()
    guard from.user.isEmpty else { throw MalformedSSHData() }
  }

  fileprivate func starts(at host: SSHPublicKey?) -> Bool { from.has(host) }

  fileprivate func leads(to host: SSHPublicKey, as user: String?) -> Bool {
    let isUserAllowed = to.user.isEmpty || user?.matches(sshPattern: to.user) != false
    return to.has(host) && isUserAllowed
  }
}

// The rules are those of OpenSSH's own agent.
extension [Destination] {
  /// Whether the key is listed on a connection. A server sees only the keys that it can go on with.
  package func allowListing(on path: [HostBinding]) -> Bool {
    guard allow(path, user: nil) else { return false }
    guard let last = path.last, last.isForwarding else { return true }
    return contains { $0.starts(at: last.key) }
  }

  /// Such a key only logs in, and only in the session that the connection is bound to.
  package func allow(_ data: SignedData, on path: [HostBinding]) -> Bool {
    guard case .login(let login) = data, let last = path.last, login.belongs(to: last) else {
      return false
    }
    return (path.count == 1 || login.hostKey != nil) && allow(path, user: login.user)
  }

  private func allow(_ path: [HostBinding], user: String?) -> Bool {
    path.indices.allSatisfy { index in
      let step = path[index]
      let isLast = index == path.count - 1
      let start = index == 0 ? nil : path[index - 1].key
      return (isLast || step.isForwarding) && step.isSignedByHost
        && contains { $0.starts(at: start) && $0.leads(to: step.key, as: isLast ? user : nil) }
    }
  }
}
