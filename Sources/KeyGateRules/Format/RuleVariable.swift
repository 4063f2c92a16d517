import KeyGateOS

/// The whole environment of a rule's command, apart from its secrets.
package enum RuleVariable: String, CaseIterable {
  case home = "HOME"
  case user = "USER"
  case loginName = "LOGNAME"
  case path = "PATH"
  case language = "LANG"
  case caller = "KEYGATE_CALLER"

  package static let searchPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

  /// Each as `NAME=value`.
  package static func entries(for account: Account, calledBy caller: Account) -> [String] {
    allCases.map { variable in
      let value =
        switch variable {
        case .home: account.home ?? "/"
        case .user, .loginName: account.name
        case .path: searchPath
        case .language: "C.UTF-8"
        case .caller: caller.name
        }
      return "\(variable.rawValue)=\(value)"
    }
  }
}
