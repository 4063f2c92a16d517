import Glibc
import KeyGateMonitor
import KeyGateOS
import KeyGateProof
import KeyGateWire

/// Gives a login its password for the keyring. It has no say in the verdict: whatever goes wrong here
/// leaves the keyring locked, and the person logged in.
struct PasswordRelease {
  /// What the person is told.
  private enum Trouble: String, DescribedError {
    case noCopy = "This key does not open your keyring."
    case stale = "Your password has changed."
    case unopened = "Your keyring stays locked."

    var error: KeyGateError { KeyGateError(.notFound, rawValue, hint: "") }
  }

  /// A greeter goes away with the verdict, and its messages with it.
  private static let timeToRead = Duration.seconds(3)

  private let sealed: Result<SealedPassword, KeyGateError>
  private let account: Account
  private let connection: Channel

  /// Nil if this request may not have the password, or if none is sealed. A proof under a policy
  /// above `touch` shows that the key verified the person.
  init?(
    for request: PamRequest, under policy: Policy, of account: Account, at locations: Locations,
    over connection: Channel
  ) {
    // A setuid program such as sudo has the user as its invoker. sshd may call a login local.
    guard request.wantsPassword, policy > .touch, connection.invoker == 0, request.service != "sshd"
    else { return nil }
    do {
      guard let document = try SealedPassword.file(at: locations).load() else { return nil }
      sealed = .success(document)
    } catch { sealed = .failure(KeyGateError(error)) }
    self.account = account
    self.connection = connection
  }

  /// The keys that have a copy.
  var keyIDs: [String] { (try? sealed.get().copies.map(\.keyID)) ?? [] }

  /// Sends the password. It throws what the log should say, once the person has been told.
  func handOver(after proof: Proof, _ sandbox: any Sandbox) throws {
    do { try unseal(after: proof, sandbox) } catch {
      let cause = error as? Trouble ?? .unopened
      // Not as an error, which SDDM takes for a failed login.
      connection.send(frame: Frame(.info, text: "\(cause.rawValue) Run: sudo keygate pam keyring"))
      usleep(UInt32(Self.timeToRead.seconds * 1e6))
      throw error
    }
  }

  private func unseal(after proof: Proof, _ sandbox: any Sandbox) throws {
    guard let copy = try sealed.get().copy(for: proof.key), let secret = proof.answer.secret else {
      throw Trouble.noCopy
    }
    let child = try sandbox.start(.unsealer)
    child.send(parts: [secret, SecretBytes(copy.ciphertext)])
    var fields = try child.result(within: .seconds(5), nil)
    connection.send(password: try fields.secret(atMost: SealedPassword.passwordLimit))
    // An old password is sent too. It still opens KWallet, and a keyring that `passwd` left as it was.
    if copy.isStale(for: account) { throw Trouble.stale }
  }
}
