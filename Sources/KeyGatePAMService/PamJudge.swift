import Glibc
import KeyGateEngine
import KeyGateFIDO
import KeyGateModel
import KeyGateOS
import KeyGateRemote
import KeyGateWire

/// Takes one connection from its request to its verdict.
package struct PamJudge: Sendable {
  package var locations: @Sendable (Account) -> Locations = Locations.system
  package var accounts = PamAccounts()
  package var source: any AuthenticatorSource = HIDAuthenticators()
  /// How long a peer may take to send its request.
  package var patience = Duration.seconds(5)
  package var isRemote: @Sendable (PamConnection) -> Bool
  package let log: @Sendable (String) -> Void
  private let throttle = RefusalThrottle()
  private let standby = Standby()

  /// A locker takes no password while the key blinks, so a stray Enter must not cost long.
  private static let lockerTimeout = Duration.seconds(10)
  /// The least time for one round of a parallel wait, so that the module cannot spin.
  private static let shortestRound = Duration.milliseconds(250)

  package init(
    isRemote: @escaping @Sendable (PamConnection) -> Bool, log: @escaping @Sendable (String) -> Void
  ) {
    self.isRemote = isRemote
    self.log = log
  }

  package func serve(_ connection: PamConnection) {
    let peer = "peer_uid=\(connection.user) peer_pid=\(connection.process)"
    let request: PamRequest
    let forwarding: PamForwarding?
    do {
      request = try connection.receiveRequest(by: .now + patience)
      forwarding =
        request.allowsForwarding ? try connection.receiveForwarding(by: .now + patience) : nil
    } catch {
      return logRefusal("dropped a peer that sent no valid request: \(peer)", of: connection)
    }

    let interaction = PamInteraction(request, over: connection)
    let account =
      request.userID.map { Account(id: $0, name: request.user) } ?? Account(named: request.user)
    let verdict: PamVerdict
    var detail = ""
    switch account {
    case _ where connection.user != 0 && account?.id != connection.user:
      verdict = .forbidden
    case nil: verdict = .unknownUser
    case let account?:
      do {
        let approval = try authenticate(account, for: request, forwarding, connection, interaction)
        verdict = .granted
        detail = " key=\(approval.keyName.quoted)"
      } catch {
        let error = KeyGateError(error)
        if request.manner == .inParallel, error.isWorthWaitingOut {
          // Nobody asked, so nobody was refused. The module starts another round.
          usleep(UInt32(Self.shortestRound.seconds * 1e6))
          return connection.send(.verdict(.timedOut))
        }
        verdict = PamVerdict(error)
        detail = " error=\(error.code.rawValue): \(error.message)"
        if verdict != .notEnrolled { interaction.explain(error) }
      }
    }
    // An unknown name may be a password typed at the wrong prompt.
    let user = isGenuine(account, in: request, from: connection) ? Self.field(request.user) : "?"
    let line =
      "user=\(user) service=\(Self.field(request.service)) verdict=\(verdict) \(peer)\(detail)"
    if verdict == .granted { log(line) } else { logRefusal(line, of: connection) }
    connection.send(.verdict(verdict.fitted(to: request.service)))
  }

  func logRefusal(_ line: String, of connection: PamConnection) {
    if let line = throttle.admit(line, from: connection.invoker) { log(line) }
  }

  /// Whether the account's name has more behind it than an unprivileged peer's word.
  private func isGenuine(
    _ account: Account?, in request: PamRequest, from connection: PamConnection
  ) -> Bool {
    guard let account else { return false }
    if request.userID == nil || connection.user == 0 { return true }
    // The store refuses keys that were enrolled under another name.
    return (try? keyring(at: locations(account)))?.allKeys.isEmpty == false
  }

  private func authenticate(
    _ account: Account, for asked: PamRequest, _ forwarding: PamForwarding?,
    _ connection: PamConnection,
    _ interaction: PamInteraction
  ) throws -> Approval {
    let locations = locations(account)
    guard try locations.keys.folder.open() != nil else {
      throw FileError.missingSystemFolder(locations.data)
    }
    // First, so that neither a remote login nor a slip in the settings shuts the unenrolled out.
    let keyring = try keyring(at: locations)
    let keys = forwarding == nil ? keyring.keys : keyring.allKeys
    guard !keys.isEmpty else {
      // `nouserok` lets the unenrolled pass, so an absence of keys is not enough to be one of them.
      let isListed = try accounts.load().requiresKey(of: account, allowingRemote: forwarding != nil)
      throw isListed ? KeyGateError.keysAreGone : .nothingEnrolled
    }
    let isOverSSH = asked.isRemote || isRemote(connection)
    let forwardedKey = forwarding.flatMap {
      ForwardedKey(in: keyring, isOverSSH: isOverSSH, over: $0.agent, for: asked.service)
    }
    guard !isOverSSH || forwardedKey != nil else { throw KeyGateError.remoteLogin }

    let settings = try Settings(at: locations)
    let policy = asked.policy ?? settings.policy
    let timeout = asked.timeout ?? Self.timeout(for: asked.manner, under: settings)
    // Outside a prompt the module sends nothing, so a readable socket means that it has gone.
    let cancellation = Cancellation(watching: connection.socket)
    let engine = Engine(
      locations, settings: settings, source: source, timeout: timeout, cancellation: cancellation)
    // Empty unless the kernel shows it, which it does not inside the unit's sandbox.
    let folder = resolvedPath(Array("/proc/\(connection.process)/cwd".utf8)) ?? []
    var caller = Caller(
      Requester(process: connection.process, folder: folder),
      policy: policy, timeout: timeout, interaction: interaction,
      cancellation: cancellation)
    caller.isUnattended = true
    interaction.knownPINs = try engine.attempts.load().pinShapes?.map(\.value) ?? []
    connection.send(.accepted(seconds: UInt16(timeout.wholeSeconds)))
    if let forwardedKey {
      interaction.isForwarded = true
      // `keygate ssh` shows it on the laptop, and a stock ssh-agent does not.
      interaction.showsCommand = !keyring.remoteKeys.allSatisfy(\.credential.isForKeyGate)
      let action = Action.pam(service: asked.service, command: forwarding?.command)
      return try forwardedKey.approve(in: Session(action, for: caller, on: engine)).approval
    }
    caller.standsBy = asked.manner == .inParallel
    if caller.standsBy { caller.patience = .forEverything }
    let action = Action.pam(service: asked.service, command: connection.command(for: asked.service))
    let approve = { try Session.approve(action, for: caller, on: engine) }

    switch asked.manner {
    case .inParallel:
      guard keys.contains(where: { !$0.needsPIN(under: policy) }) else {
        throw KeyGateError.unmarkedPIN
      }
      return try standby.wait(as: connection, cancellation, approve)
    case .withoutPIN where asked.service == "kde" && standby.hasWaiter(of: account.id):
      // Taking over would only block the password field.
      throw KeyGateError(
        .promptBusy, "Touch your security key.", hint: "No Enter is needed.")
    case .conversing, .withoutPIN, .withPIN:
      return try standby.interrupt(for: asked.service, cancellation, approve)
    }
  }

  private static func timeout(for manner: PamRequest.Manner, under settings: Settings) -> Duration {
    switch manner {
    case .conversing: settings.timeout
    case .withoutPIN, .withPIN: min(settings.timeout, lockerTimeout)
    case .inParallel: .seconds(3600)
    }
  }

  private func keyring(at locations: Locations) throws -> Keyring {
    try KeyStore(locations, waitLimit: WaitLimit(timeout: .zero)).load()
  }

  /// The peer's text as one field of a log line, which it cannot break out of.
  private static func field(_ text: String) -> String {
    text.isAlphanumeric(or: "_-.@") ? text : text.shortened(to: 80).debugDescription.escaped
  }
}

extension KeyGateError {
  fileprivate static let keysAreGone = KeyGateError(
    .storeUnreadable, "This account must use a security key, but none is enrolled for it.",
    hint: "As root, run `keygate pam status`.")

  fileprivate static let remoteLogin = KeyGateError(
    .noKey, "A remote login cannot use this machine's security key.",
    hint: "Log in at the machine itself.")

  /// Whether it says only that no key was touched, so that waiting on may still help.
  fileprivate var isWorthWaitingOut: Bool {
    let codes: [Code] = [
      .timedOut, .cancelled, .noKey, .unplugged, .keyNotEnrolled, .keyBusy, .keyUnresponsive,
    ]
    return codes.contains(code) && attempts == nil && self != .remoteLogin
  }
}

extension PamVerdict {
  /// KDE's locker never tries a stack again once it has ended in "unavailable".
  fileprivate func fitted(to service: String) -> PamVerdict {
    service == "kde" && [.unavailable, .timedOut].contains(self) ? .denied : self
  }

  fileprivate init(_ error: KeyGateError) {
    self =
      switch error.code {
      case .lockedOut: .lockedOut
      case _ where error.attempts != nil: .denied
      case .pinMalformed: .denied
      case .pinBlocked, .pinBlockedUntilReplug: .lockedOut
      case .timedOut, .cancelled: .timedOut
      case .pinUnavailable: .noAnswer
      case .nothingEnrolled: .notEnrolled
      default: .unavailable
      }
  }
}
