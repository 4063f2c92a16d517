import KeyGateOS
import KeyGateOpenSSH
import KeyGateProof

// What `ssh-add` asks for. A server can use the agent's keys, and cannot change them.
extension ClientConnection {
  func add(_ message: AgentMessage) throws -> AgentMessage {
    guard let key = try AddedKey(message, at: .now()) else { return try passOnKey(message) }
    try checkIsNotForwarded()
    let credential = key.identity.credential
    guard credential.isForSSH else { throw KeyGateError.notForSSH(credential.relyingParty) }
    guard key.identity.flags.contains(.touchRequired), !key.hasOtherProvider else {
      let reply = try passOnKey(message)
      if reply.kind == .success { try held.passOn(credential) }
      return reply
    }
    try held.add(key)
    return AgentMessage(.success)
  }

  func remove(_ message: AgentMessage) throws -> AgentMessage {
    var reader = SSHReader(message.fields)
    let wanted = try reader.string()
    let leaving = try held.keys.filter { $0.identity.publicKey.bytes == wanted }
    guard !leaving.isEmpty else { return try connection.passOn(message) ?? AgentMessage(.failure) }
    try checkIsNotForwarded()
    try held.remove(leaving)
    // It may hold the same key.
    _ = try connection.passOn(message)
    return AgentMessage(.success)
  }

  func removeAll(_ message: AgentMessage) throws -> AgentMessage {
    try checkIsNotForwarded()
    try held.remove(held.keys)
    return try connection.passOn(message) ?? AgentMessage(.success)
  }

  /// Both agents are locked, or neither is.
  func lock(_ message: AgentMessage) throws -> AgentMessage {
    try checkIsNotForwarded()
    var reader = SSHReader(message.fields)
    let passphrase = try reader.string()
    guard !passphrase.isEmpty else { return AgentMessage(.failure) }
    if let reply = try connection.passOn(message), reply.kind != .success {
      throw KeyGateError.ordinaryAgentDidNotLock
    }
    try held.lock(with: passphrase)
    return AgentMessage(.success)
  }

  func unlock(_ message: AgentMessage) throws -> AgentMessage {
    try checkIsNotForwarded()
    // The ordinary agent may have been locked through its own socket.
    guard try held.isLocked else { return try connection.passOn(message) ?? AgentMessage(.failure) }
    var reader = SSHReader(message.fields)
    guard try held.unlock(with: reader.string()) else { return AgentMessage(.failure) }
    _ = try connection.passOn(message)
    return AgentMessage(.success)
  }

  private func passOnKey(_ message: AgentMessage) throws -> AgentMessage {
    guard let reply = try connection.passOn(message) else { throw KeyGateError.noOrdinaryAgent }
    return reply
  }

  private func checkIsNotForwarded() throws {
    guard !isForwarded else { throw KeyGateError.changeByServer }
  }
}
