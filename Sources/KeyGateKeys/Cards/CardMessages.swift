import KeyGateProof

// The wording of failures at a card reader.
extension KeyGateError {
  package static let noCard = Self(
    .noKey, "No card was tapped.", hint: "Try again, and tap your card or plug in a key.",
    cause: .atReader)
  static let noKeyOrCard = Self(
    .noKey, "No security key is attached.", hint: "Plug one in, or tap it on the reader.",
    cause: .atReader)
  package static let noReader = Self(
    .noKey, "No security key or card reader is attached.", hint: "Plug one in.", cause: .atReader)
  static let cardWasNotTapped = Self(
    .noKey, "The card was lying on the reader already, which is no touch.",
    hint: "Try again, and tap it when asked. With `--policy verify`, its PIN does instead.",
    cause: .atReader)
  package static let cardLeft = Self(
    .unplugged, "The card left the reader too soon.",
    hint: "Tap it again, and hold it there for a moment.", cause: .atReader)
  static let cardMustStay = Self(
    .noKey, "The card left the reader, and cannot show that it is the same one.",
    hint: "Try again, and leave it on the reader while you type.", cause: .atReader)
  static let cardNotEnrolled = Self(
    .keyNotEnrolled, "That card is not enrolled.", hint: "Tap one that `keygate list` shows.",
    cause: .atReader)
  package static let otherCard = Self(
    .keyNotEnrolled, "That is another card.", hint: "Tap the first one again.",
    cause: .atReader)
  package static let notAFIDOCard = Self(
    .noKey, "The card did not answer as a FIDO key.",
    hint: "Tap one that is, and hold it there for a moment.", cause: .atReader)
  static let cardIsTaken = Self(
    .noKey, "Another program, such as gpg, has the card to itself.",
    hint: "Close that program, and tap the card again.", cause: .atReader)

  package static func readersUnusable(_ trouble: ReaderTrouble) -> Self {
    let (cause, hint) =
      switch trouble {
      case .noService: ("pcscd is not running", "Install and start pcscd, or plug in a key.")
      case .noLibrary: ("libpcsclite is not installed", "Install it, or plug in a key.")
      case .noAnswer: ("pcscd does not answer", "Restart pcscd, or plug in a key.")
      case .refused:
        (
          "pcscd refused the connection",
          "Its polkit rule may admit only a login at the machine itself. The manual's page on cards has the fix."
        )
      }
    return Self(
      .noKey, "No security key is attached, and no card can be read: \(cause).", hint: hint,
      cause: .atReader)
  }

  /// Whether the card is none of KeyGate's business, as a badge or an OpenPGP card is not.
  var isAboutForeignCard: Bool { self == .notAFIDOCard || self == .cardIsTaken }

  /// Whether another tap may mend it.
  var needsAnotherTap: Bool { self == .cardWasNotTapped || self == .cardLeft }
}
