import Glibc
import KeyGateOS
import KeyGatePAMService
import KeyGateProof

/// A real authentication through libpam, the installed module and the service, on a stack of its
/// own. `keygate pam enable` passes one before it makes anything depend on them.
package final class PamTrial {
  private let show: (String) -> Void
  private let askPIN: (PINRequest) throws -> SecretBytes
  private var complaint: String?
  private var promptFailure: (any Error)?
  package private(set) var hasAskedForPIN = false

  package init(
    show: @escaping (String) -> Void, askPIN: @escaping (PINRequest) throws -> SecretBytes
  ) {
    self.show = show
    self.askPIN = askPIN
  }

  /// Returns only if `account` passed under the mode's policy, and for a remote mode with a remote key.
  package func run(for account: Account, in mode: PamMode) throws {
    // `second_factor` leaves Ctrl-C to this program.
    let remote = mode.isRemote ? " remote" : ""
    let line =
      "auth required \(PamMode.module) policy=\(mode.policy.rawValue) second_factor\(remote)\n"
    let status = try PamTransaction(converse: answer)
      .authenticate(account, by: Array(line.utf8), isRemote: mode.isRemote)
    if let promptFailure { throw promptFailure }
    guard status != PamTransaction.moduleUnknown else {
      throw KeyGateError(
        .notFound, "libpam cannot load \(PamMode.module), so nothing was changed.",
        hint: "Install KeyGate's package, or run `sudo make install`.")
    }
    guard status == PamTransaction.success else {
      throw KeyGateError(
        .systemFailure,
        "The trial authentication failed, so nothing was changed. \(complaint ?? "PAM returned \(status).")",
        hint:
          "Try again\(mode.isRemote ? "" : " at this machine"), with a key that `sudo keygate list --system` shows."
      )
    }
  }

  /// The person was shown the prompt, however fast an askpass program answers it. The service
  /// is told so by the pause, and by a yes if it asks again.
  private func pin(for request: PINRequest) throws -> SecretBytes {
    guard !hasAskedForPIN else { return SecretBytes("yes") }
    hasAskedForPIN = true
    defer { usleep(UInt32(PINScreening.readingTime.seconds * 1e6)) }
    return try askPIN(request)
  }

  private func answer(_ message: PamTransaction.Message) -> SecretBytes? {
    switch message {
    case .hiddenPrompt:
      // The service never asks a key that has fewer tries.
      let request = PINRequest(keyName: "the security key", triesLeft: 3)
      do { return try pin(for: request) } catch { promptFailure = error }
    case .error(let text): complaint = text
    case .info(let text): show(text)
    }
    return nil
  }
}
