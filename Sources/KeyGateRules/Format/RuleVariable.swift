import KeyGateOS

/// The whole environment of a rule's command, apart from its secrets.
package enum RuleVariable: String, CaseIterable {
  case home = "HOME"
  case user = "USER"
  case loginName = "LOGNAME"
  case path = "PATH"
  case language = "LANG"
  case caller = "KEYGATE_CALLER"

  /// The usual folders of programs, without any that someone other than root can change.
  package static var searchFolders: [String] {
    ["/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin"].filter {
      (try? TrustedPath($0)) != nil
    }
  }

  /// It is never empty, which would mean the current folder.
  package static var searchPath: String {
    let folders = searchFolders
    return folders.isEmpty ? "/nonexistent" : folders.joined(separator: ":")
  }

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
