import FoundationEssentials
import KeyGateOS
import KeyGateOpenSSH
import KeyGateProof

// From a request for a signature to the words that the person is shown.
extension ClientConnection {
  func sign(_ message: AgentMessage) throws -> AgentMessage {
    var reader = SSHReader(message.fields)
    let wanted = try reader.string()
    let data = try reader.string()
    guard let key = try held.keys.first(where: { $0.identity.publicKey.bytes == wanted }) else {
      let reply = try held.isLeftToOrdinaryAgent(wanted) ? connection.passOn(message) : nil
      return reply ?? AgentMessage(.failure)
    }
    let signature = try? asking { turn in
      let action = try action(signing: data, with: key, refusingIn: turn)
      if key.needsConfirmation { turn.requireConsent() }
      return try SSHKeySigner(key.identity, in: turn).sign(action)
    }
    return signature.map { AgentMessage(.signature, $0.withLength) } ?? AgentMessage(.failure)
  }

  private func asking(_ work: (Turn) throws -> [UInt8]) throws -> [UInt8] {
    guard isForwarded else {
      return try LocalRequests(program: program, hangUp: connection.hangUp, keygate: agent.keygate)
        .ask(work)
    }
    let requests = ForwardedRequests(
      ssh: program.id, canBeStopped: relay != nil, sessions: sessionsWithServer,
      folder: relay?.folder ?? held.folder.forwardingFolder(of: program.id),
      hangUp: connection.hangUp, showsFailure: { _ in true })
    return try requests.ask(work)
  }

  /// Nothing says who shares a plain ssh's connection, so all that were started for its host stand in.
  private var sessionsWithServer: SSHSessions {
    if let relay { return SSHSessions(.marked(relay.marks)) }
    let sharedHost = hosts.settings.map { $0.controlPath == nil ? nil : $0.host }
    guard let host = sharedHost ?? held.persistentLogin(on: connection.path)?.host else {
      return program.sessions
    }
    return SSHSessions(.marked([host], and: program.id))
  }

  /// A refusal is logged, like that of a request that got as far as the key.
  private func action(signing bytes: [UInt8], with key: AddedKey, refusingIn turn: Turn) throws
    -> Action
  {
    var signing = SSHSigning(Data(bytes))
    if isForwarded {
      signing.server = hosts.servers(Array(connection.path.prefix(while: \.isForwarding)))
    }
    let credential = key.identity.credential
    var shown = Action.signUnknownData(through: signing.server)
    do {
      guard let data = try? SignedData(bytes, for: credential) else {
        throw KeyGateError.unknownSSHData
      }
      switch data {
      case .login(let login): try addHost(of: login, to: &signing)
      case .message(let message):
        if !isForwarded { program.addGitObject(for: message, to: &signing) }
      }
      shown = try Action(signing, with: credential)
      let hidesServer = isForwarded && connection.path.first?.isForwarding != true
      if let destinations = key.destinations,
        hidesServer || !destinations.allow(data, on: connection.path)
      {
        throw KeyGateError.destinationNotAllowed
      }
      return shown
    } catch let error as KeyGateError {
      let request = turn.caller.request(for: shown)
      turn.caller.interaction.begin(Prompt(request, timeout: turn.caller.timeout))
      try? turn.engine.log.record(.refused, request: request, detail: error.code.rawValue)
      throw error
    }
  }

  /// A host is proven if its key is among the signed bytes, or has signed the session's id.
  private func addHost(of login: SignedData.Login, to signing: inout SSHSigning) throws {
    let binding = connection.path.last.flatMap { $0.isForwarding ? nil : $0 }
    guard binding.map(login.belongs) != false else { throw KeyGateError.loginToOtherSession }
    guard let key = login.hostKey ?? binding.flatMap({ $0.isSignedByHost ? $0.key : nil }) else {
      return
    }
    signing.hostKey = key.fingerprint
    let isFirstHost = !isForwarded && key == connection.path.first?.key
    signing.hostName = (isFirstHost ? destination : nil) ?? hosts.name(of: key)
  }
}

extension Action {
  /// Only a refusal is logged with it.
  fileprivate static func signUnknownData(through server: String?) -> Action {
    let origin = server.map { ", forwarded through \($0)" } ?? ""
    return Action(.sshSign, "Sign unknown data with an SSH key\(origin)")
  }
}
