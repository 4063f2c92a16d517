import Glibc
import KeyGateOS
import KeyGateProof
import KeyGateWire

/// Puts a request's prompts to the person through the module.
final class PamInteraction: Interaction {
  private let connection: Channel
  /// What the touch approves, which for PAM is the service's name.
  private var service = ""
  /// The command that it approves, until that has been shown.
  private var unshownCommand: String?
  private let manner: PamRequest.Manner
  private let mayAskForPIN: Bool
  private let isAtGreeter: Bool
  /// xscreensaver makes a dialog of each message, which takes an Enter to close.
  private let isSilent: Bool
  private var hasCued = false
  var knownPINs: [PINShape] = []
  /// The key is on the user's own computer.
  var isForwarded = false
  var showsCommand = true

  init(_ request: PamRequest, over connection: Channel) {
    self.connection = connection
    manner = request.manner
    isAtGreeter = Greeter(rawValue: request.service) != nil
    isSilent = request.service == "xscreensaver" && request.manner != .conversing
    mayAskForPIN = request.policy == .verify || !PamRequest.blindServices.contains(request.service)
  }

  func begin(_ prompt: Prompt) {
    service = prompt.summary
    unshownCommand = showsCommand ? prompt.command : nil
  }

  func report(_ progress: AuthenticationProgress) {
    switch progress {
    case .touch, .fingerprint, .confirmOnKey, .chooseKey, .tap, .tapAgain:
      // A key may come and go all night, and the module takes only so many messages.
      if manner == .inParallel, hasCued { return }
      hasCued = true
      // With no terminal, sudo would print it in the midst of the command's own output.
      if isForwarded, ProcessStatus(of: connection.peer)?.terminal ?? 0 == 0 { return }
      // A key has no screen, so the cue says what the touch approves.
      showCommand()
      show(.info, "\(progress.message.dropLast()) for \(service).")
    case .retrying: show(.error, progress.message)
    case .pin: showCommand()
    case .insertKey, .holdCard, .queued, .lockedOut: break
    }
  }

  /// A PAM conversation is not known to have a person at it.
  func confirmLastTry(for: PINRequest, by: ContinuousClock.Instant) -> Bool { false }

  func pin(for request: PINRequest, by deadline: ContinuousClock.Instant) throws -> SecretBytes {
    switch manner {
    case .conversing: try screenedPIN(for: request, by: deadline)
    case .withPIN: try ask("PIN: ", by: deadline)
    case .withoutPIN, .inParallel: throw KeyGateError.unmarkedPIN
    }
  }

  private func screenedPIN(for request: PINRequest, by deadline: ContinuousClock.Instant) throws
    -> SecretBytes
  {
    guard mayAskForPIN else {
      throw KeyGateError(
        .policyUnsupported,
        "The key needs its PIN, which \(service) would mix up with the password.",
        hint: "To allow it, put policy=verify on the service's PAM line.")
    }
    // A caller may put its own words in place of the prompt's, but not of this line's.
    connection.send(
      frame:
        Frame(.info, text: "The next prompt is for your security key's PIN, not your password."))
    let asked = ContinuousClock.now
    let pin = try ask("PIN of \(request.keyName.quoted) for \(service): ", by: deadline)
    let screening = PINScreening(
      PINShape(of: pin), after: .now - asked, known: knownPINs, triesLeft: request.triesLeft,
      atGreeter: isAtGreeter)
    guard try screening == .send || (screening == .confirm && confirm(request, by: deadline)) else {
      throw KeyGateError(
        .pinMalformed,
        "That may be your password, so it was not sent to the key. No PIN try was spent.",
        hint: "To use the key, type its PIN when it is asked for.")
    }
    return pin
  }

  private func confirm(_ request: PINRequest, by deadline: ContinuousClock.Instant) throws -> Bool {
    let tries = counted(request.triesLeft, "PIN try", plural: "PIN tries")
    connection.send(
      frame:
        Frame(
          .info,
          text: "The key has \(tries) left. If that was its PIN and not your password, type yes."))
    let answer = try ask("Send it to the key? ", by: deadline)
    return ["yes", "Yes", "YES"].contains { answer.matches(SecretBytes($0)) }
  }

  private func ask(_ prompt: String, by deadline: ContinuousClock.Instant) throws -> SecretBytes {
    connection.send(frame: Frame(.prompt, text: prompt))
    do { return try connection.receive(.answer, by: deadline) } catch let error as SystemError
      where error.code == ETIMEDOUT
    {
      throw KeyGateError.pinTimedOut
    } catch {
      throw KeyGateError(
        .pinUnavailable, "No PIN was given.", hint: "Try again, and enter the PIN.")
    }
  }

  /// Tells the person the cause of a failure, and the attempts or the lockout left.
  func explain(_ error: KeyGateError) {
    let hint: String? =
      switch error.code {
      case .keyBusy, .keyUnresponsive, .pinMalformed, .pinTriesLow, .pinNotSet, .pinChangeRequired,
        .pinBlockedUntilReplug, .invalidSettings, .serviceUnavailable:
        error.hint
      case .storeUnreadable, .storeUnsafe, .storeTooNew, .storeUnwritable:
        "As root, run `keygate pam status`."
      case _ where isForwarded && error.code != .promptBusy && error.attempts?.isLockedOut != true:
        error.hint
      // The other hints name options of the command line.
      default: nil
      }
    let text = [error.messageWithAttempts, hint].compactMap { $0 }.joined(separator: " ")
    show(.error, text)
  }

  /// A long one takes several messages, since PAM would cut off its end.
  private func showCommand() {
    guard let command = unshownCommand.take() else { return }
    for frame in Frame.frames(.info, text: "Command: \(command)") { connection.send(frame: frame) }
  }

  private func show(_ kind: Frame.Kind, _ text: String) {
    if !isSilent { connection.send(frame: Frame(kind, text: text)) }
  }
}

extension KeyGateError {
  static let unmarkedPIN = KeyGateError(
    .pinUnavailable, "The key needs its PIN: type pin: and then the PIN.",
    hint: "Or type your password.")
}
