import KeyGate
import KeyGateOS

/// Shell completions, made from the command table.
enum Completions {
  private enum Shell: String { case bash, zsh, fish }

  static func script(for name: String) throws -> String {
    switch Shell(rawValue: name.lowercased()) {
    case .bash: bash
    case .zsh: zsh
    case .fish: fish
    case nil:
      throw KeyGateError(
        .usage, "There are no completions for \(name.quoted).", hint: "Use bash, zsh or fish.")
    }
  }

  private static let policies = Policy.allCases.map(\.rawValue).joined(separator: " ")
  private static let groups = Command.nextWords(after: []).filter { Command(rawValue: $0) == nil }

  private static let takeSecretName: [Command] = [
    .secretGet, .secretSet, .secretRename, .secretRemove, .secretHistory, .secretUndo, .secretEdit,
    .secretOTP, .secretExport,
  ]
  private static let takePath: [Command] = [
    .sync, .secretImport, .secretAdopt, .secretRecover, .ruleCheck, .importSSH, .ageRecover,
  ]
  /// Names are encrypted, and completing must never ask the key.
  private static let leasedNames = "keygate secret list --leased 2>/dev/null"

  private static func offers(_ command: Command) -> [String] {
    let choices = command.entry.operands.filter { $0.contains("|") }.flatMap {
      $0.split(separator: "|")
    }
    let settings = command == .config ? Settings.Name.allCases.map(\.rawValue) : []
    return choices.map(String.init) + settings + command.entry.options.map(\.flag) + ["--help"]
  }

  /// Sets `offers`, or `names` to one on each line, from `typed`: the words before the cursor, each followed by a space, and
  /// then a dash if an option is being typed.
  private static var choice: String {
    let menus = ([[]] + groups.map { [$0] }).map {
      ("'\($0.map { $0 + " " }.joined())'", Command.nextWords(after: $0))
    }
    let commands = Command.allCases.map { ("'\($0.rawValue) '*", offers($0)) }
    func arm(_ pattern: String, _ words: [String]) -> String {
      "    \(pattern)) offers='\(words.joined(separator: " "))' ;;"
    }
    func after(_ commands: [Command], or option: Option) -> String {
      (commands.map { "'\($0.rawValue) '" } + ["*' \(option.flag) '"]).joined(separator: "|")
    }
    let beforeName = after(takeSecretName, or: .secret)
    let beforePath = after(takePath, or: .envFile)
    let first = [
      arm("*' -- '*", []), arm("*' --policy '", [policies]), arm(beforePath, []),
      "    \(beforeName)) names=$(\(leasedNames)) ;;",
    ]
    return (["  case $typed in"] + first + (menus + commands).map(arm) + ["  esac"]).joined(
      separator: "\n")
  }

  private static var bash: String {
    """
    _keygate() {
      local typed='' offers='' names='' word
      for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do typed+="$word "; done
      if [[ ${COMP_WORDS[COMP_CWORD]} == -* ]]; then typed+=-; fi
    \(choice)
      if [[ $typed == 'exec '*'-- ' ]]; then
        mapfile -t COMPREPLY < <(compgen -c -- "${COMP_WORDS[COMP_CWORD]}")
      elif [[ -n $names ]]; then
        # compgen would run a $(...) in a name.
        COMPREPLY=()
        while IFS= read -r word; do
          printf -v word %q "$word"
          if [[ $word == "${COMP_WORDS[COMP_CWORD]}"* ]]; then COMPREPLY+=("$word"); fi
        done <<<"$names"
      else
        mapfile -t COMPREPLY < <(compgen -W "$offers" -- "${COMP_WORDS[COMP_CWORD]}")
      fi
    }
    complete -o default -F _keygate keygate
    """
  }

  private static var zsh: String {
    """
    #compdef keygate
    _keygate() {
      local typed='' offers='' names='' word
      for word in ${words[2,CURRENT-1]}; do typed+="$word "; done
      if [[ $words[CURRENT] == -* ]]; then typed+=-; fi
    \(choice)
      if [[ $typed == 'exec '*'-- ' ]]; then
        _command_names -e
      else
        compadd -- ${=offers} ${(f)names} || _files
      fi
    }
    if [[ $funcstack[1] == _keygate ]]; then _keygate "$@"; else compdef _keygate keygate; fi
    """
  }

  private static var fish: String {
    func line(after pattern: String, _ rest: String) -> String {
      "complete -c keygate -n \"__keygate_typed '\(pattern)'\" \(rest)"
    }
    let helper = """
      function __keygate_typed
          set -l words (commandline -opc)
          string match -q -- $argv[1] "$words[2..-1] "
      end
      """
    let menu = groups.map { line(after: " ", "-f -a \($0)") }
    let lines = Command.allCases.flatMap { command in
      let before = command.words.dropLast().joined() + " "
      let words = offers(command).filter { $0.first != "-" }.joined(separator: " ")
      let choices = takeSecretName.contains(command) ? "(\(leasedNames))" : words
      return [
        line(after: before, "-f -a \(command.words.last!) -d \(command.entry.summary.shellQuoted)")
      ]
        + (choices.isEmpty ? [] : [line(after: "\(command.rawValue) ", "-f -a '\(choices)'")])
        + command.entry.options.map { option in
          var value = option.placeholder == nil ? "" : option == .envFile ? " -r" : " -x"
          if option == .policy { value += " -a '\(policies)'" }
          if option == .secret { value += " -a '(\(leasedNames))'" }
          return line(
            after: "\(command.rawValue) *",
            "-l \(option.rawValue)\(value) -d \(option.summary.shellQuoted)")
        }
    }
    return ([helper] + menu + lines).joined(separator: "\n")
  }
}
