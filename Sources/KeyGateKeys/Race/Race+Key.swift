import KeyGateProof

extension Race {
  /// What the race knows of one key.
  struct Key {
    struct Prompt {
      let progress: AuthenticationProgress
      var showAt: Duration
    }

    let node: KeyNode
    let startedAt: Duration
    private(set) var isMatched = false
    private(set) var mayBeStranger = false
    /// Whether the key asked for a person during its latest request.
    private(set) var hasBlinked = false
    private(set) var prompt: Prompt?
    private(set) var failure: KeyGateError?
    /// When the key's question about rivals must be answered.
    var rivalsDeadline: Duration?

    init(_ node: KeyNode, startedAt: Duration) {
      self.node = node
      self.startedAt = startedAt
    }

    var isRunning: Bool { failure == nil }

    /// From then on, a key that has not matched may be given up on.
    var hungAt: Duration { startedAt + Race.shortWait * 2 }

    /// A person acted on the key, and the result was a refusal. A broken key's instant refusal
    /// decides nothing while another key may yet answer.
    var isRefusedByPerson: Bool { hasBlinked && failure?.isRefusalByKey == true }

    mutating func apply(_ event: KeyEvent, at now: Duration) {
      switch event {
      case .matched(let mayBeStranger):
        isMatched = true
        self.mayBeStranger = mayBeStranger
      case .asked(let progress, let isSureToBlink):
        hasBlinked = false
        prompt = Prompt(progress: progress, showAt: isSureToBlink ? now : now + Race.shortWait)
      case .blinks:
        isMatched = true
        hasBlinked = true
        prompt?.showAt = now
      case .answered(isAccepted: true): prompt?.showAt = now
      case .answered(isAccepted: false): prompt = nil
      case .asksAboutRivals: rivalsDeadline = now + Race.shortWait
      case .advanced, .succeeded: break
      case .failed(let error):
        failure = error
        prompt = nil
        rivalsDeadline = nil
      }
    }
  }
}
