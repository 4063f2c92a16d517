import CLinux
import Glibc
import KeyGateOS
import KeyGateProcess
import KeyGateProof

/// The person's editor, as `EDITOR` names it.
package struct Editor {
  /// How long it may take to end by itself, and then again once it has been told to.
  private static let timeToObey = Duration.milliseconds(400)

  /// A command for `sh`, to which the file is added.
  private let command: String
  /// The name of the program itself, which `vi` or `editor` may be a link to.
  private let programName: String

  /// Throws if there is no such program, so that no touch is spent.
  package init() throws {
    let usual = ProgramSearch.helper("editor") == nil ? "vi" : "editor"
    command = (variable("EDITOR") ?? variable("VISUAL") ?? usual).trimmed
    let word = String(command.prefix { !$0.isWhitespace })
    let found = try? ProgramSearch.resolve(Array(word.utf8))
    // Only the shell can read a word with quotes or variables.
    guard found != nil || !word.isAlphanumeric(or: "_.-/") else {
      throw KeyGateError(
        .usage, "The editor \(word.quoted) was not found.", hint: "Set EDITOR, as in EDITOR=nano.")
    }
    let path = found.flatMap(resolvedPath).map { String(decoding: $0, as: UTF8.self) } ?? word
    programName = String(path.split(separator: "/").last ?? "")
  }

  /// Throws unless the editor ends with success. A signal that would end this process ends the editor.
  package func run(on file: EditedFile) throws {
    let signals = try SignalRelay(holding: Interruption.heeded(among: endingSignals))
    defer { signals.release() }
    // A shell that stayed would take the signals that are meant for the editor.
    let isOneCommand = !command.contains(where: ";&|(\n".contains)
    let script = (isOneCommand ? "exec env " : "") + command + #" "$@""#
    let words = ["sh", "-c", script, "sh"] + flags(for: file) + [file.path]
    var terminalMode = termios()
    tcgetattr(0, &terminalMode)
    let editor = try Spawn(Array("/bin/sh".utf8), arguments: words.map { Array($0.utf8) }).start()
    let end = try Descriptor(keygate_pidfd_open(editor))
    defer { withExtendedLifetime(end) {} }
    var isInterrupted = false
    while !isInterrupted,
      !waitForInput(on: [end.raw, signals.descriptor.raw], for: nil).contains(end.raw)
    {
      isInterrupted = !signals.takePending(for: editor).isEmpty
    }
    // A hang-up reaches the editor too, and a second signal would cut its rescue of the text short.
    for signal in isInterrupted ? [SIGTERM, SIGKILL] : [] {
      if waitForInput(on: [end.raw], for: Self.timeToObey).isEmpty { kill(editor, signal) }
    }
    var status: Int32 = 0
    try systemCall { waitpid(editor, &status, 0) }
    // One that was killed has not put the terminal back.
    if status != 0, tcgetpgrp(0) == getpgrp() { tcsetattr(0, TCSANOW, &terminalMode) }
    signals.discardPending()
    guard !isInterrupted, status == 0 else {
      throw KeyGateError(
        .cancelled,
        "The editor \(isInterrupted ? "was interrupted" : "ended with a failure"), so nothing was stored.",
        hint: "Edit the secret again.")
    }
  }

  /// They keep the text out of the swap, undo, backup and history files that would go on a disk.
  private func flags(for file: EditedFile) -> [String] {
    if ["vim", "nvim", "gvim"].contains(where: programName.hasPrefix) {
      return ["-n", "-i", "NONE", "-c", "set nobackup nowritebackup noundofile viminfo="]
    }
    return programName.hasPrefix("nano") ? ["--backupdir=\(file.folder)"] : []
  }
}
