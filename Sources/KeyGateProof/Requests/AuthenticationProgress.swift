import KeyGateOS

/// What a request is waiting for.
#if hasAttribute(nonexhaustive)
  @nonexhaustive
#endif
public enum AuthenticationProgress: Equatable, Sendable {
  /// No usable key is attached, for the reason given, and one is awaited.
  case insertKey(KeyGateError)
  case touch
  case fingerprint
  /// The key verifies the person on its own screen.
  case confirmOnKey
  /// Several keys could serve, and a touch picks one.
  case chooseKey
  /// A card is awaited on a reader.
  case tap
  /// The card was on the reader already, which is no touch, or it left too soon.
  case tapAgain
  /// The card is answering, and must stay on the reader.
  case holdCard
  /// The key's PIN is being asked for.
  case pin
  /// Something failed, and the request goes on: a finger missed, or the PIN is asked for again.
  case retrying(KeyGateError)
  /// Another request holds the key, and this one waits its turn.
  case queued(KeyGateError)
  /// A lockout is being waited out.
  case lockedOut(remaining: Duration)

  /// The state in plain words.
  public var message: String {
    switch self {
    case .insertKey(let error):
      switch error.code {
      case _ where error.cause == .atReader: error.description
      case .noKey: "Plug in your security key."
      case .unplugged: "\(error.message) Plug it back in."
      case _ where error.cause == .onlyStrangersAttached: "\(error.message) Plug in one that is."
      default: error.description
      }
    case .touch: "Touch your security key."
    case .fingerprint: "Put your finger on the key's sensor."
    case .confirmOnKey: "Unlock your security key and confirm on its screen."
    case .chooseKey: "Touch the key that you want to use."
    case .tap: "Tap your card on the reader."
    case .tapAgain: "Lift your card off the reader, and tap it again."
    case .holdCard: "Keep your card on the reader."
    case .pin: "Enter the key's PIN."
    case .retrying(let error): error.messageWithAttempts
    case .queued(let cause): "\(cause.message) This one waits its turn."
    case .lockedOut(let remaining): "Locked. Trying again in \(remaining.clockText)."
    }
  }
}

/// A key's request for its PIN.
public struct PINRequest: Equatable, Sendable {
  public let keyName: String
  /// The key's own count. At zero it must be erased.
  public let triesLeft: Int

  package init(keyName: String, triesLeft: Int) {
    self.keyName = keyName
    self.triesLeft = triesLeft
  }
}
