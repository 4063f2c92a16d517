import KeyGateKeys
import KeyGateOS
import KeyGateProcess
import KeyGateProof
import KeyGateSimulator

/// A source whose one key is held by another thread, as if on another machine.
struct RemoteSource: AuthenticatorSource {
  let key: VirtualKey
  /// What happens to each signature for a touch on its way back.
  var tamper: @Sendable (AssertionReply) -> AssertionReply = { $0 }

  func attachedKeys() -> [KeyNode] { [KeyNode(path: "remote", product: "Far key", plugID: "1")] }

  func open(_ node: KeyNode, cancellation: Cancellation) throws -> any Authenticator {
    try RemoteKey(node, of: self, cancellation)
  }

  func makeArrivalMonitor() -> (any ArrivalMonitor)? { nil }
}

/// An authenticator that is no HID device: it sends plain values, and gets plain values back.
private final class RemoteKey: Authenticator {
  private enum Question {
    case info
    case pinTries
    case setPIN(SecretBytes, old: Verification)
    case credential(CredentialRequest)
    case assertion(AssertionRequest)
    case selection
    case close
  }

  private enum Message {
    case waiting
    case answer(Result<any Sendable, any Error>, PINStatus)
  }

  let node: KeyNode
  let transport = "another thread"
  var info: KeyInfo { openedInfo }
  private(set) var pinStatus = PINStatus.notSent
  private var openedInfo: KeyInfo!
  private let source: RemoteSource
  private let questions: Mailbox<Question>
  private let messages: Mailbox<Message>
  private let thread: WorkerThread

  init(_ node: KeyNode, of source: RemoteSource, _ cancellation: Cancellation) throws {
    self.node = node
    self.source = source
    questions = try Mailbox()
    messages = try Mailbox()
    thread = try WorkerThread { [questions, messages] in
      Self.serve(source.key, from: questions, to: messages, cancellation)
    }
    openedInfo = try ask(.info) as KeyInfo
  }

  deinit {
    questions.post(.close)
    thread.join()
  }

  func describeModel() -> KeyDescription? { nil }

  func pinTries() throws -> Int { try ask(.pinTries) }

  func setPIN(_ new: SecretBytes, old: Verification) throws {
    try ask(.setPIN(new, old: old)) as Void
  }

  func makeCredential(_ request: CredentialRequest, onWaiting: @escaping OnWaiting) throws
    -> Credential
  {
    try ask(.credential(request), onWaiting)
  }

  func getAssertion(_ request: AssertionRequest, onWaiting: @escaping OnWaiting) throws
    -> AssertionReply
  {
    let reply: AssertionReply = try ask(.assertion(request), onWaiting)
    return request.needsTouch ? source.tamper(reply) : reply
  }

  func waitForSelection(onWaiting: @escaping OnWaiting) throws -> Bool {
    try ask(.selection, onWaiting)
  }

  /// The far side shares the cancellation, so an answer always comes.
  private func ask<Value>(_ question: Question, _ onWaiting: OnWaiting = {}) throws -> Value {
    questions.post(question)
    while true {
      for message in messages.awaitAll() {
        guard case .answer(let result, let status) = message else {
          onWaiting()
          continue
        }
        pinStatus = status
        return try result.get() as! Value
      }
    }
  }

  private static func serve(
    _ key: VirtualKey, from questions: Mailbox<Question>, to messages: Mailbox<Message>,
    _ cancellation: Cancellation
  ) {
    let device = Result { try key.openAuthenticator(cancellation) }
    while true {
      for question in questions.awaitAll() {
        if case .close = question { return }
        let result = Result { try answer(question, on: device.get()) { messages.post(.waiting) } }
        messages.post(.answer(result, (try? device.get().pinStatus) ?? .notSent))
      }
    }
  }

  private static func answer(
    _ question: Question, on device: any Authenticator, onWaiting: @escaping OnWaiting
  ) throws -> any Sendable {
    switch question {
    case .info: device.info
    case .pinTries: try device.pinTries()
    case .setPIN(let new, let old): try device.setPIN(new, old: old)
    case .credential(let request): try device.makeCredential(request, onWaiting: onWaiting)
    case .assertion(let request): try device.getAssertion(request, onWaiting: onWaiting)
    case .selection: try device.waitForSelection(onWaiting: onWaiting)
    case .close: ()
    }
  }
}

extension Mailbox {
  fileprivate func awaitAll() -> [Message] {
    _ = waitForInput(on: [descriptor.raw], for: nil)
    return takeAll()
  }
}
