import KeyGateProof

extension Race {
  /// Something that happened.
  package enum Event: Equatable, Sendable {
    /// These keys are attached now. Any new one has arrived, and any missing one has left.
    case attached([KeyNode])
    /// The same for the cards on readers. `absence` is then the error for having neither.
    case cards([KeyNode], absence: KeyGateError?)
    case key(KeyNode, KeyEvent)
    case timePassed
    case cancelled
  }

  /// What the work on one key reports.
  package enum KeyEvent: Equatable, Sendable {
    /// The key is one that the request is meant for, or, if it `mayBeStranger`, will not say.
    case matched(mayBeStranger: Bool)
    /// The key was sent a request that needs a person. It may yet refuse without blinking.
    case asked(AuthenticationProgress, isSureToBlink: Bool)
    /// The key says that it waits for a person.
    case blinks
    /// That request has ended. More work on the key may follow.
    case answered(isAccepted: Bool)
    /// The person has done one of several things, and gets the whole time for the next.
    case advanced
    /// The work waits to hear whether another key could serve too.
    case asksAboutRivals
    case succeeded
    case failed(KeyGateError)
  }

  /// What whoever runs the race must do, in the order given.
  package enum Effect: Equatable, Sendable {
    /// Open the key and start the work on it.
    case start(KeyNode)
    /// Tell the key to stop blinking, and close it.
    case stop(KeyNode)
    /// No key that is plugged in will do. This comes at most once, and `cards` must follow.
    case lookForCards
    case tell(KeyNode, hasRivals: Bool)
    case show(AuthenticationProgress)
    /// The race is over. This comes once, and nothing follows it.
    case finish(Result<KeyNode, KeyGateError>)
  }
}
