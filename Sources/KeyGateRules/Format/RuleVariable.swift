import KeyGateMonitor
import KeyGateOS

/// The whole environment of a rule's command, apart from its secrets.
package enum RuleVariable: String, CaseIterable {
  case home = "HOME"
  case user = "USER"
  case loginName = "LOGNAME"
  case path = "PATH"
  case language = "LANG"
  case caller = "KEYGATE_CALLER"

  /// Each as `NAME=value`.
  package static func entries(for account: Account, calledBy caller: Account) -> [String] {
    allCases.map { variable in
      let value =
        switch variable {
        case .home: account.home ?? "/"
        case .user, .loginName: account.name
        case .path: TrustedPath.searchPath
        case .language: "C.UTF-8"
        case .caller: caller.name
        }
      return "\(variable.rawValue)=\(value)"
    }
  }
}
