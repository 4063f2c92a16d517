import FoundationEssentials
import Glibc

/// The input is all that a child says to its monitor: as it is, and then with a message on each
/// line and a space between fields. None of it may make a proof.
func checkWhatAMonitorReads(_ bytes: [UInt8]) {
  let framed = bytes.split(separator: 0x0a).map { line in
    let fields = line.split(separator: 0x20, omittingEmptySubsequences: false)
    return UInt32(fields.count).bigEndianBytes
      + fields.flatMap { UInt32($0.count).bigEndianBytes + $0 }
  }
  for messages in [[bytes], framed] {
    checkAsker(saying: Array(messages.joined()))
    for message in messages {
      checkForwardingAsker(saying: message)
      checkOtherChildren(saying: message)
    }
  }
}

private func checkAsker(saying bytes: [UInt8]) {
  let asker = try! SandboxedAsker(in: ScriptedChild(bytes), for: caller, on: OneKey())
  let cost = AttemptCost(store.attempts)
  guard let answer = try? asker.answer(to: question, for: .openVault, cost) else { return }
  precondition(answer.node == OneKey.node && answer.secret?.count ?? 0 <= 32)
  precondition((try? Proof.check(answer, to: question)) == nil)
}

private func checkForwardingAsker(saying bytes: [UInt8]) {
  let asker = try! SandboxedAsker(in: ScriptedChild(bytes), for: caller, on: OneKey())
  let claims = ServerClaims(
    service: "sudo", account: "alice", command: nil, policy: .touch, credentials: "")
  let cost = AttemptCost(store.attempts)
  guard let remote = try? asker.remoteAnswer(to: question, claims, hasAgent: true, cost) else {
    return
  }
  var answer = Answer(
    keyID: remote.keyID, assertion: remote.assertion, strength: .touch, node: OneKey.node)
  answer.envelope = .onServer(
    claims: claims, hostKey: remote.hostKey, laptopDigest: remote.laptopDigest)
  precondition((try? Proof.check(answer, to: question)) == nil)
}

/// A reader's call, a matcher's verdict and an opener's secrets.
private func checkOtherChildren(saying bytes: [UInt8]) {
  guard var fields = try? ScriptedChild(bytes).start(.reader).result(within: .seconds(1), nil)
  else { return }
  var copy = fields
  _ = try? copy.word() as WholePattern.Verdict
  _ = try? copy.secret(atMost: 1 << 20)
  guard (try? fields.word()) == RuleRequestKind.run, let call = try? RuleCall(from: &fields)
  else { return }
  precondition(call.seconds.map { Settings.timeoutRange.contains(.seconds($0)) } ?? true)
}

private struct ScriptedChild: Sandbox {
  /// The monitor's replies need somewhere to go.
  nonisolated(unsafe) private static var peer: Descriptor?
  private let bytes: [UInt8]

  init(_ bytes: [UInt8]) { self.bytes = bytes }

  func start(_: ChildRole, arguments: [String], handing: [Descriptor]) throws -> SandboxedChild {
    let (socket, peer) = connection(thatGives: bytes)
    Self.peer = peer
    return try SandboxedChild(over: socket, process: nil)
  }
}

private struct OneKey: KeyBus {
  static let node = KeyNode(path: "/dev/null", product: "key", plugID: "plug")

  func scan() -> [KeyNode] { [Self.node] }

  func open(_ node: KeyNode) throws(SystemError) -> Descriptor {
    precondition(node == Self.node)
    return try Descriptor(Glibc.open(node.path, O_RDWR | O_CLOEXEC))
  }
}

private struct PersonWithPIN: Interaction {
  func begin(_: Prompt) {}
  func report(_: AuthenticationProgress) {}
  func confirmLastTry(for: PINRequest, by: ContinuousClock.Instant) -> Bool { false }

  func pin(for request: PINRequest, by: ContinuousClock.Instant) -> SecretBytes {
    precondition(request.triesLeft > 2 && request.keyName.utf8.allSatisfy { $0 >= 0x20 })
    return SecretBytes("4711")
  }
}

nonisolated(unsafe) private let caller = Caller(
  Requester(process: 1, chain: ["sudo"], folder: []), policy: .touch, timeout: .seconds(1),
  interaction: PersonWithPIN(), cancellation: try! Cancellation())

nonisolated(unsafe) private let store: Store = {
  let folder = String(cString: getenv("STORE"))
  let locations = Locations(
    settings: folder, data: folder, state: folder, runtime: nil, account: nil)
  return Store(locations, settings: Settings())
}()

private let question: Question = {
  // Ed25519's base point.
  let publicKey = Data([0x58] + Array(repeating: 0x66, count: 31))
  let credential = Credential(
    id: Data([1]), relyingParty: "keygate:", algorithm: .eddsa, publicKey: publicKey)
  var key = KeyRecord(name: "key", credential: credential, policy: .touch, model: "", enrolledAt: 0)
  key.id = "id"
  let request = caller.request(for: Action(.pam, "sudo"))
  let challenge = try! Challenge(request, nonce: Data(count: 32), time: 0, log: nil)
  return Question(challenge, keys: [key], ledger: Ledger())
}()
