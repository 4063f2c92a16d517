import Glibc

extension PamFolder {
  /// The services to give to `keygate pam enable` for the screen lockers on this machine.
  package var installedLockers: [String] {
    Locker.allCases.filter { stack($0.rawValue) != nil || ($0 == .xsecurelock && hasXsecurelock) }
      .map(\.rawValue)
  }

  /// Whether the service calls KeyGate: itself, in a stack that it includes, or in one that runs
  /// beside it.
  package func usesKeyGate(_ service: String) -> Bool {
    ([service] + Locker.services(beside: service)).flatMap(files(behind:)).contains {
      stack($0)?.keyGateLines.isEmpty == false
    }
  }

  /// The stack for a locker that has no file, and so uses a shared one that KeyGate leaves alone.
  func firstStack(for service: String) -> PamStack? {
    let shared = [("common-auth", "common-account"), ("system-auth", "system-auth")]
    guard service == Locker.xsecurelock.rawValue, hasXsecurelock,
      let (auth, account) = shared.first(where: { stack($0.0) != nil })
    else { return nil }
    let text = """
      # For xsecurelock, when it is started with XSECURELOCK_PAM_SERVICE=xsecurelock.
      auth include \(auth)
      account include \(account)

      """
    return PamStack(Array(text.utf8))
  }

  /// It comes with no PAM file of its own.
  private var hasXsecurelock: Bool {
    ["usr", "usr/local"].contains { access("\(root)/\($0)/bin/xsecurelock", X_OK) == 0 }
  }
}
