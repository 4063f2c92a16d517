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
    let beside = service == Locker.plasma.rawValue ? Locker.parallelServices : []
    return ([service] + beside).flatMap(files(behind:)).contains {
      stack($0)?.keyGateLines.isEmpty == false
    }
  }

  /// It comes with no PAM file of its own.
  private var hasXsecurelock: Bool {
    ["usr", "usr/local"].contains { access("\(root)/\($0)/bin/xsecurelock", X_OK) == 0 }
  }
}
