/// A shell script that stands in for a program, and gates it.
package struct Wrapper: Codable, Equatable {
  static let currentVersion = 1
  /// The script's second line starts with this, and goes on with the wrapper as JSON.
  static let signature = "# keygate wrapper "

  var version = currentVersion
  package let name: String
  /// Gate only when an argument is one of these. Empty means always.
  package let words: [String]
  /// Flags for `keygate exec`.
  package let options: [String]

  package init(name: String, words: [String], options: [String]) throws {
    try Self.check(name: name)
    (self.name, self.words, self.options) = (name, words, options)
  }

  static func check(name: String) throws {
    guard (1...200).contains(name.utf8.count), !name.utf8.contains(UInt8(ascii: "/")),
      name.utf8.first != UInt8(ascii: "."), name.escaped == name, name != "keygate"
    else {
      throw KeyGateError(
        .usage, "\(name.quoted) cannot be wrapped.",
        hint: "Give another program's name as you type it, with no folder, such as `git`.")
    }
  }

  /// Only shell built-ins run, so an ungated call costs no process beyond the shell. The real
  /// program is looked up each time, in the folders that hold no wrappers.
  func script(keygate: String) throws -> String {
    let gate = (["exec"] + options).map(\.shellQuoted).joined(separator: " ")
    let condition =
      words.isEmpty
      ? "keygate_gate \"$@\""
      : """
      for keygate_word do
        case $keygate_word in (\(words.map(\.shellQuoted).joined(separator: "|"))) keygate_gate "$@" ;; esac
      done
      exec "$keygate_real" "$@"
      """
    return """
      #!/bin/sh
      \(Self.signature)\(String(decoding: try json(), as: UTF8.self))
      # `keygate wrap` rewrites this file, and `keygate unwrap` removes it.
      keygate_name=\(name.shellQuoted) keygate_program=\(keygate.shellQuoted)
      keygate_rest=$PATH: keygate_real=
      while [ -n "$keygate_rest" ] && [ -z "$keygate_real" ]; do
        keygate_folder=${keygate_rest%%:*} keygate_rest=${keygate_rest#*:}
        keygate_real=${keygate_folder:=.}/$keygate_name
        if [ ! -f "$keygate_real" ] || [ ! -x "$keygate_real" ] || [ "$keygate_real" -ef "$0" ] ||
          [ -e "$keygate_folder/\(ProgramSearch.wrapperMarker)" ]; then
          keygate_real=
        fi
      done
      if [ -z "$keygate_real" ]; then
        printf 'keygate: error: %s is not on PATH, apart from its wrapper.\\n' "$keygate_name" >&2
        echo 'keygate: hint: Install it, or remove the wrapper with `keygate unwrap`.' >&2
        exit 127
      fi
      keygate_gate() {
        [ -x "$keygate_program" ] || keygate_program=keygate
        exec "$keygate_program" \(gate) -- "$keygate_real" "$@"
      }
      \(condition)

      """
  }
}
