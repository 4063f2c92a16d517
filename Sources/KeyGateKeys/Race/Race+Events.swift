import KeyGateProof

extension Race {
  /// Something that happened.
  package enum Event: Equatable, Sendable {
    /// These keys are attached now. Any new one has arrived, and any missing one has left.
    case attached([KeyNode])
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
    case tell(KeyNode, hasRivals: Bool)
    case show(AuthenticationProgress)
    /// The race is over. This comes once, and nothing follows it.
    case finish(Result<KeyNode, KeyGateError>)
  }
}
