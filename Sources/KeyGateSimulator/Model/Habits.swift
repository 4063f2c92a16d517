extension VirtualKey {
  /// Ways in which real firmware departs from the default key. `Profile` says which does what.
  package struct Habits: Sendable {
    /// The answer to an assertion that asks for no touch.
    package enum SilentAnswer: Sendable {
      case signed
      /// The right credential, with a signature that does not verify.
      case falseSignature
      /// A made-up credential and signature, until a PIN has been accepted since plugging in.
      case madeUp
      /// It waits for a person all the same.
      case waits
      case refused
    }

    /// The answer to getInfo.
    package enum InfoAnswer: Sendable {
      case normal
      /// The key says that it speaks CBOR, and answers every such command with an error report.
      case errorReport
      /// The map's keys are out of order, which libfido2 refuses.
      case unsorted
    }

    /// The status with which a key gives up waiting for a person.
    package enum TimeoutAnswer: Sendable { case userActionTimeout, actionTimeout, denied }

    package var silentAnswer = SilentAnswer.signed
    package var infoAnswer = InfoAnswer.normal
    package var timeoutAnswer = TimeoutAnswer.userActionTimeout
    /// Lists `FIDO_2_1_PRE` among its versions.
    package var claimsPreview = false
    /// Gives one hmac-secret with and without verification.
    package var hasOneSecret = false
    /// Takes a touch before it says "no credentials", whatever its version.
    package var blinksForStrangers = false
    /// Says "no credentials" with no touch, though it is older than CTAP 2.1.
    package var refusesStrangersAtOnce = false
    /// It has its touch before it can say that it wants one.
    package var hasFingerHeldOn = false
    /// Once it has a PIN, it answers "missing parameter" to whatever needs a touch and lacks the PIN.
    package var callsPINAParameter = false
    /// Says that it can verify, and does so on its own screen if it has a PIN.
    package var verifiesOnScreen = false
    /// Once it has a PIN it reports alwaysUv for good, and knows none of its credentials until it has
    /// been given the PIN since plugging in. From then on a touch is enough.
    package var locksUntilPIN = false
    /// With no PIN set, a request for the count of tries hangs it until it is replugged.
    package var hangsOnRetriesWithoutPIN = false
    /// Once it knows a finger, a touch verifies the person whether or not that was asked for.
    package var verifiesUnasked = false
    /// How many CANCELs it ignores while it waits for a touch.
    package var ignoredCancels = 0
    /// Says "touch needed" during a silent request, and does not wait.
    package var announcesTouchWhenSilent = false
    /// While its PIN is blocked, for good or until replugging, it refuses a touch too.
    package var blocksTouchWithPIN = false
    /// How long it answers "channel busy" after a finger that did not match.
    package var busyAfterMiss = Duration.zero
    /// For how long being plugged in counts as one touch.
    package var pluggingCountsAsTouch = Duration.zero
  }
}
