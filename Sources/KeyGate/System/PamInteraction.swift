import Glibc

/// Puts a request's prompts to the person through the module.
final class PamInteraction: Interaction {
  private let connection: PamConnection
  private let service: String
  private let mayAskForPIN: Bool

  init(_ request: PamRequest, over connection: PamConnection) {
    self.connection = connection
    service = request.service.shortened(to: 40).escaped
    mayAskForPIN = request.policy == .verify || !PamRequest.blindServices.contains(request.service)
  }

  func report(_ progress: AuthenticationProgress) {
    switch progress {
    case .touch, .fingerprint, .chooseKey:
      // A key has no screen, so the cue says what the touch approves.
      connection.send(Frame(.info, text: "\(progress.message.dropLast()) for \(service)."))
    case .retrying: connection.send(Frame(.error, text: progress.message))
    case .pin, .insertKey, .queued, .lockedOut: break
    }
  }

  func pin(for request: PINRequest, by deadline: ContinuousClock.Instant) throws -> SecretBytes {
    guard mayAskForPIN else {
      throw KeyGateError(
        .policyUnsupported,
        "The key needs its PIN, which \(service) would mix up with the password.",
        hint: "To allow it, put policy=verify on the service's PAM line.")
    }
    connection.send(Frame(.prompt, text: "PIN of \(request.keyName.quoted) for \(service): "))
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
        .pinBlockedUntilReplug, .invalidSettings:
        error.hint
      case .storeUnreadable, .storeUnsafe, .storeTooNew, .storeUnwritable:
        "As root, run `keygate pam status`."
      // The other hints name options of the command line.
      default: nil
      }
    let text = [error.messageWithAttempts, hint].compactMap { $0 }.joined(separator: " ")
    connection.send(Frame(.error, text: text))
  }
}
