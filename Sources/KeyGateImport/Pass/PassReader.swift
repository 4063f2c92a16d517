import Glibc
import KeyGateOS
import KeyGateProcess
import KeyGateProof
import KeyGateVault

/// Decrypts entries with the store's own program. A gopass store has the same files, and its owner
/// may have neither pass nor passage, so gpg and age stand in for those.
final class PassReader {
  /// Why one entry is left out.
  struct Obstacle: Error { let reason: String }

  private let program: [UInt8]
  private let arguments: (_ entry: String, _ gpgFlags: [String]) -> [String]
  private var variables: [String: String] = [:]
  /// After one question for a passphrase has come to nothing, a thousand more must not follow.
  private var mayAskForPassphrase = true

  init(of encryption: PassListing.Encryption, inStore root: String) throws {
    let (manager, folderVariable, tool) =
      switch encryption {
      case .gpg: ("pass", "PASSWORD_STORE_DIR", "gpg")
      case .age: ("passage", "PASSAGE_DIR", "age")
      }
    if let found = ProgramSearch.helper(manager) {
      program = found
      arguments = { entry, _ in ["show", "--", entry] }
      variables[folderVariable] = root
    } else if let found = ProgramSearch.helper(tool) {
      let ageFlags = encryption == .age ? ["--identity", try Self.ageIdentities()] : nil
      program = found
      arguments = { entry, gpgFlags in
        (ageFlags ?? gpgFlags) + ["--decrypt", "\(root)/\(entry)\(encryption.rawValue)"]
      }
    } else {
      throw KeyGateError(
        .invalidInput, "The store has \(encryption.rawValue) files, and nothing here reads them.",
        hint: "Install \(manager) or \(tool).")
    }
    // gpg would take the terminal for a passphrase from its stdin, which is a pipe here.
    if variable("GPG_TTY") == nil, let terminal = ttyname(2) ?? ttyname(0) {
      variables["GPG_TTY"] = String(cString: terminal)
    }
  }

  func read(_ entry: String, within limit: WaitLimit) throws -> SecretBytes {
    let gpgStatus = try Descriptor.inMemory(named: "gpg-status")
    let gpgFlags =
      ["--quiet", "--status-fd=3"] + (mayAskForPassphrase ? [] : ["--pinentry-mode=error"])
    var process = Subprocess(program, arguments(entry, gpgFlags))
    process.variables = variables
    process.variables["PASSWORD_STORE_GPG_OPTS"] =
      ([variable("PASSWORD_STORE_GPG_OPTS") ?? ""] + gpgFlags).joined(separator: " ")
    process.sideFile = gpgStatus
    process.staysInJob = true
    process.outputLimit = VaultContents.valueLimit
    let result: Subprocess.Result
    do { result = try process.run(within: limit) } catch let error as SystemError {
      if error.code == EFBIG { throw Obstacle(reason: "it is over the limit of 1 MiB.") }
      if error.code == ETIMEDOUT { throw Obstacle(reason: "it was not decrypted in time.") }
      throw error
    }
    // Ctrl-C reaches the program too, and is no fault of the entry's.
    try limit.cancellation?.check()
    guard result.succeeded else {
      lseek(gpgStatus.raw, 0, SEEK_SET)
      let events = textLines(of: (try? gpgStatus.readAll(limit: 1 << 20)) ?? [])
      if events.contains(where: { $0.hasPrefix("[GNUPG:] PINENTRY_LAUNCHED") }) {
        mayAskForPassphrase = false
      }
      let cause = mayAskForPassphrase ? "" : " The passphrase was not given."
      throw Obstacle(reason: "it did not decrypt.\(cause) \(result.complaint)")
    }
    // pass ends a password with a newline, which is no part of it. A file may need its own.
    if result.output.isOneLineOfText { result.output.removeLineEnding() }
    // A copy, since the buffer that was read into is far larger.
    return result.output[0..<result.output.count]
  }

  private static func ageIdentities() throws -> String {
    let home = variable("HOME") ?? ""
    let configuration = variable("XDG_CONFIG_HOME") ?? "\(home)/.config"
    let usual = ["\(home)/.passage/identities", "\(configuration)/gopass/age/identities"]
    guard
      let path = variable("PASSAGE_IDENTITIES_FILE")
        ?? usual.first(where: { access($0, F_OK) == 0 })
    else {
      throw KeyGateError(
        .invalidInput, "The store has .age files, and no identities were found for them.",
        hint: "Set PASSAGE_IDENTITIES_FILE to the file that `age -d -i` takes.")
    }
    return path
  }
}
