import Glibc
import KeyGateMonitor
import KeyGateOS
import KeyGateRules

/// The known ways in which a rule allows more than its author meant. No such list is complete.
struct RuleTraps {
  /// Programs that run code which an argument holds or names.
  private static let interpreters = Set(
    """
    sh ash bash dash zsh ksh fish csh tcsh busybox python pypy perl ruby node nodejs deno bun php lua
    tclsh awk gawk mawk sed env sudo su doas runuser xargs find make ssh nice nohup timeout watch
    systemd-run docker podman npm npx java psql mysql sqlite
    """.split(whereSeparator: \.isWhitespace).map(String.init))

  // A pattern is judged by what it lets through.
  private static let code = ["a;b", "a b", "$(a)", "`a`", "a|b", "a&b", "a(b)", "/tmp/a", "./a"]
  private static let anyWord = ["id", "reboot", "qzx"]
  private static let paths = [
    "/etc/shadow", "/tmp/a", "../a", "a/../../b", "..", "/tmp/a.sh", "/tmp/a.txt", "/tmp/a.yml",
  ]
  private static let options = ["--output=/tmp/a", "--config", "--exec", "-oProxyCommand"]

  private let rule: Rule
  private let command: CommandTemplate

  init(of rule: Rule) {
    self.rule = rule
    command = rule.command.value
  }

  var all: [RuleFault] {
    rule.slots.compactMap(trap) + changeableFiles + changeableHome + unusableProgram
  }

  /// The kernel would say so only after the touch. An access list can still let the account in.
  private var unusableProgram: [RuleFault] {
    guard let program = try? TrustedProgram(command.program),
      let status = try? program.file.status(),
      let account = Account(named: rule.account.value)
    else { return [] }
    let isScript = !program.interpreter.isEmpty
    var start = [UInt8](repeating: 0, count: 4)
    pread(program.file.raw, &start, start.count, 0)
    guard isScript || start.elementsEqual("\u{7f}ELF".utf8) else {
      let hint = "Make its first line one such as #!/bin/sh, with nothing before it."
      return [
        RuleFault("\(command.program) has no `#!` line.", hint: hint, line: rule.command.line)
      ]
    }
    let rights = status.st_mode >> (account.groups.contains(status.st_gid) ? 3 : 0)
    let needed: mode_t = isScript ? 0o5 : 0o1
    guard account.id != 0, rights & needed != needed else { return [] }
    return [
      RuleFault(
        "\(account.name) may not run \(command.program).",
        hint: "Run `sudo chmod a+rx \(command.program.shellQuoted)`.", line: rule.command.line)
    ]
  }

  /// The name of the interpreter that the arguments go to, as with `/bin/sh` or `/usr/bin/python3.11`.
  private var interpreter: String? {
    let resolved = (try? TrustedPath(command.program).resolved) ?? ""
    let names = [command.program, resolved].compactMap { $0.split(separator: "/").last }
    return names.map(String.init).first { name in
      Self.interpreters.contains(String(name.prefix { !$0.isNumber }))
    }
  }

  private func trap(in slot: Rule.Slot) -> RuleFault? {
    let takes = { (samples: [String]) in
      samples.first { (try? slot.pattern.trial(of: $0)) == .matches }
    }
    let hint = "Narrow the pattern to the values that are needed, as in staging|production."
    if let interpreter, let sample = takes(Self.code + Self.anyWord) {
      return RuleFault(
        "\(interpreter) runs what its arguments say, and {\(slot.name)} is free enough for \(sample.quoted).",
        hint: "Put the work in a script that root owns, and run that. Or list the values.",
        line: slot.line)
    }
    if let sample = takes(Self.paths) ?? takes(escapes(from: slot)) {
      return RuleFault(
        "{\(slot.name)} takes any path, such as \(sample.quoted). A caller can point it at any file, or at one of their own.",
        hint: hint, line: slot.line)
    }
    guard slot.pattern.beginsWithDash, let sample = takes(Self.options) else { return nil }
    return RuleFault(
      "{\(slot.name)} takes any option, such as \(sample.quoted).", hint: hint, line: slot.line)
  }

  /// Paths that begin as a pattern such as `/var/log/.*` does, and then leave that folder.
  private func escapes(from slot: Rule.Slot) -> [String] {
    let start = slot.pattern.text.drop { $0 == "^" }.prefix { String($0).isAlphanumeric(or: "/_-") }
    let ending = slot.pattern.text.split(separator: "\\.").dropFirst().last?.filter(\.isLetter)
    return ["\(start)../../a", "\(start)../../a.\(ending ?? "")"]
  }

  /// A script, a Makefile or a settings file that a caller can edit is code that gets the secrets.
  private var changeableFiles: [RuleFault] {
    command.arguments.compactMap { parts in
      guard case .text(let text) = parts.first, let value = text.split(separator: "=").last,
        value.first == "/", let flaw = flaw(in: String(value))
      else { return nil }
      return RuleFault(
        "The command names \(value), and \(flaw). Whoever changes it may steer the command.",
        hint: "Keep what the command reads where only root can write.", line: rule.command.line)
    }
  }

  private var changeableHome: [RuleFault] {
    guard let home = Account(named: rule.account.value)?.home, let flaw = flaw(in: home) else {
      return []
    }
    return [
      RuleFault(
        "The account's home is \(home), and \(flaw). Programs read their settings there.",
        hint: "Give the account a home that only it can write to.", line: rule.account.line)
    ]
  }

  private func flaw(in path: String) -> String? {
    do {
      _ = try TrustedPath(path, alsoTrusting: Account(named: rule.account.value)?.id ?? 0)
      return nil
    } catch {
      switch error {
      case .notRoots(let path): return "\(path) belongs to another user"
      case .writableByOthers(let path) where path != "/dev/null":
        return "others can write to \(path)"
      case .writableByOthers, .unreachable, .unclearInterpreter: return nil
      }
    }
  }
}
