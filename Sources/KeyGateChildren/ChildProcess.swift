import FoundationEssentials
import Glibc
import KeyGateCrypto
import KeyGateMonitor
import KeyGateOS
import KeyGateProcess
import KeyGateProof
import KeyGateRuleCheck
import KeyGateRuleClient
import KeyGateRules
import KeyGateVault
import KeyGateWire

/// The work of one child of a root service.
package struct ChildProcess {
  /// The descriptor that the monitor handed over at this position.
  package typealias Handed = (_ position: Int32) throws -> Descriptor

  private let role: ChildRole
  private let monitor: MonitorLink
  private let handed: Handed
  private let memoryInUse: Int?
  private let cards: AskerCards

  /// Does what needs files, so it comes before the filter. It reads nothing that is hostile.
  package init(
    _ role: ChildRole, of monitor: MonitorLink, arguments: [String] = [], handed: @escaping Handed
  ) throws {
    let wantsCards = arguments == [SandboxedAsker.cardsArgument]
    cards = role == .asker ? AskerCards(connecting: wantsCards) : .noService
    self.role = role
    self.monitor = monitor
    self.handed = handed
    memoryInUse = role == .matcher ? try PatternTrial.addressSpaceInUse() : nil
    // libcrypto reads its configuration when it is first used.
    if role == .asker || role == .opener { _ = try sha256(Data()) }
  }

  /// Returns the fields of the result.
  package func work() throws -> [any Field] {
    switch role {
    case .asker: try Asker(monitor).answer(cards: cards, agent: { try handed(0) })
    case .reader: try readRequest()
    case .matcher: try matchValues()
    case .opener: try openVault()
    case .unsealer: try unsealPassword()
    case .masker: try OutputMasker(monitor, handed: handed).run()
    }
  }

  /// For `keygate doctor`: it throws if the child is not confined, or if a sample of its work fails.
  package func checkItself() throws -> [any Field] {
    guard (try? Descriptor(socket(AF_UNIX, Int32(SOCK_STREAM.rawValue), 0))) == nil else {
      throw KeyGateError.failsCheck(role, "can open a socket")
    }
    switch role {
    case .reader: break
    case .asker, .masker:
      let results = try Mailbox<Bool>()
      try WorkerThread { [role] in results.post(role == .masker || Self.canAgreeOnKey) }.join()
      guard results.awaitAnswer() else {
        throw KeyGateError.failsCheck(role, "cannot use libcrypto")
      }
    case .matcher:
      guard try PatternTrial(of: "a+", on: "aa", memoryInUse: memoryInUse) == .matches else {
        throw KeyGateError.failsCheck(role, "cannot match a pattern")
      }
    case .opener, .unsealer:
      if Age.programs != nil { try Age(WaitLimit(timeout: .seconds(10))).checkRoundTrip() }
    }
    return []
  }

  /// It takes randomness, a curve and a cipher, as sending a PIN to a key does.
  private static var canAgreeOnKey: Bool {
    guard let identity = try? X25519Identity(SecretBytes(randomBytes(32))),
      let wrapped = try? X25519Identity.wrap(SecretBytes(randomBytes(16)), for: identity.recipient)
    else { return false }
    return (try? identity.unwrap([wrapped])) != nil
  }

  private func readRequest() throws -> [any Field] {
    let request = try monitor.channel.receive(RuleRequest.self, by: nil).message
    try request.check()
    guard let call = request.call else {
      return [(request.checksSandbox == true ? RuleRequestKind.check : .list).rawValue]
    }
    let settings: [any Field] = [
      RuleRequestKind.run.rawValue, call.rule, call.policy?.rawValue, call.reason, call.seconds,
      call.runtimeFolder, call.waits, call.queues, call.hasTerminal, call.hasOneOutput,
      call.isOverSSH, call.hasAgent,
    ]
    return settings + call.values
  }

  /// It ends when the monitor does. Each value is tried in a process of its own.
  private func matchValues() throws -> [any Field] {
    while true {
      let job = try monitor.channel.receive(MatcherJob.self, by: nil).message
      let trial = try PatternTrial(
        of: String(decoding: job.pattern, as: UTF8.self),
        on: String(decoding: job.value, as: UTF8.self), memoryInUse: memoryInUse)
      try monitor.tell(.done, [trial.verdict.rawValue])
    }
  }

  private func openVault() throws -> [any Field] {
    let job = try monitor.channel.receive(OpenerJob.self, by: nil).message
    let age = try Age(WaitLimit(timeout: job.timeout))
    guard job.vaultExists else {
      throw job.hasReaders ? KeyGateError.vaultMissing(job.path) : .noVault
    }
    guard job.hasReaders else { throw KeyGateError.vaultNeedsRecovery }
    try monitor.tell(.done)

    guard let secret = try monitor.channel.receiveParts(by: nil, nil).first, secret.count == 32
    else { throw KeyGateError.invalidAssertion }
    let vault = try ownCopy(of: monitor.channel.socket.receiveDescriptor(by: nil), at: job.path)
    let text = try age.decrypt(vault, at: job.path, with: VaultIdentity(secret: secret))
    let contents = try VaultContents(parsing: text, path: job.path)
    // No variable can hold more than this, and the monitor says so in the rule's own terms.
    return try job.names.map(contents.value).map { $0[0..<min($0.count, 128 << 10)] }
  }

  /// It is sent the key's secret, and then the copy that was sealed to it.
  private func unsealPassword() throws -> [any Field] {
    let parts = try monitor.channel.receiveParts(by: nil, nil)
    guard parts.count == 2 else { throw KeyGateError.invalidAssertion }
    let age = try Age(WaitLimit(timeout: .seconds(10)))
    return [try age.decrypt(parts[1], with: VaultIdentity(secret: parts[0]))]
  }

  /// age opens its input again by name, which this account may not do with root's file.
  private func ownCopy(of vault: Descriptor, at path: String) throws -> Descriptor {
    let copy = try Descriptor.inMemory(named: "keygate-vault")
    do {
      let bytes = try vault.readAll(limit: VaultContents.fileLimit)
      try bytes.withUnsafeBytes { try writeAll($0, to: copy.raw) }
    } catch let error as SystemError { throw KeyGateError.unreadable(path, error.text) }
    return copy
  }
}

extension KeyGateError {
  fileprivate static func failsCheck(_ role: ChildRole, _ what: String) -> Self {
    Self(
      .serviceUnavailable, "In KeyGate's sandbox, the \(role) \(what).",
      hint: "Please report it, with `keygate doctor --report`.")
  }
}
