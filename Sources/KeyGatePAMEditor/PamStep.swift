/// A rule as libpam counts it for jumps: includes are spread out, and a substack is one step.
struct PamStep {
  enum Source {
    case rule(PamStack.Line)
    case substack([PamStep])
  }

  private static let passwordModules: Set = [
    "pam_unix.so", "pam_sss.so", "pam_ldap.so", "pam_krb5.so", "pam_winbind.so",
    "pam_systemd_home.so", "pam_userdb.so",
  ]

  /// What Plasma's parallel stacks are there for: a fingerprint reader or a smart card.
  private static let readerModules: Set = [
    "pam_fprintd.so", "pam_pkcs11.so", "pam_p11.so", "pam_sss.so",
  ]

  /// They take the password from an earlier module, and open a keyring with it.
  static let keyringModules: Set = ["pam_gnome_keyring.so", "pam_kwallet.so", "pam_kwallet5.so"]

  /// The index of the line, in the service's own file, that brings it in.
  let line: Int
  var control: PamControl
  let modules: [String]
  let source: Source

  var checksPassword: Bool { !Self.passwordModules.isDisjoint(with: modules) }

  var opensKeyring: Bool { !Self.keyringModules.isDisjoint(with: modules) }

  /// The step itself, or those of its substack at any depth.
  var rules: [PamStep] {
    guard case .substack(let inner) = source else { return [self] }
    return inner.flatMap(\.rules)
  }

  var readers: [String] { modules.filter(Self.readerModules.contains) }

  var rule: PamStack.Line? {
    guard case .rule(let line) = source else { return nil }
    return line
  }

  var text: String { rule?.words.joined(separator: " ") ?? "" }

  /// `env` for pam_env.so.
  var name: String {
    guard let module = modules.first, module.hasPrefix("pam_"), module.hasSuffix(".so") else {
      return ""
    }
    return String(module.dropFirst(4).dropLast(3))
  }
}

extension PamStack {
  /// Finds an included file by name.
  package typealias Includes = (String) -> PamStack?

  func steps(_ includes: Includes, skippingUnreadable: Bool = false) throws(PamObstacle)
    -> [PamStep]
  {
    var budget = 64  // ends a loop of includes
    func steps(of line: Line, at index: Int) throws(PamObstacle) -> [PamStep] {
      switch line.statement {
      case .other: return []
      case .unreadable: throw .unreadableLine(line.number)
      case .rule(let control, let module):
        return [PamStep(line: index, control: control, modules: [module], source: .rule(line))]
      case .include(let name), .substack(let name):
        budget -= 1
        guard budget >= 0, let included = includes(name),
          !included.lines.contains(where: { $0.statement == .unreadable })
        else { throw .unreadableInclude(name) }
        var inner: [PamStep] = []
        for line in included.lines { inner += try steps(of: line, at: index) }
        guard case .substack = line.statement else { return inner }
        // A substack's jumps and early exits stay inside it.
        let binds = inner.last { $0.control != .optional }?.control.isBinding == true
        let control: PamControl = binds ? .required : .actions(["default": .ok])
        return [
          PamStep(
            line: index, control: control, modules: inner.flatMap(\.modules),
            source: .substack(inner))
        ]
      }
    }

    var all: [PamStep] = []
    for (index, line) in lines.enumerated() {
      do { all += try steps(of: line, at: index) } catch { if !skippingUnreadable { throw error } }
    }
    return all
  }
}
