import Glibc
import KeyGateModel
import KeyGateOS
import KeyGateProcess

/// The `age` program, which does all of the vault's cryptography. Identities, recipients and
/// plaintext reach it through pipes.
struct Age {
  private let age: [UInt8]
  private let keygen: [UInt8]
  private let limit: WaitLimit

  init(_ limit: WaitLimit) throws {
    guard let age = ProgramSearch.helper("age"),
      let keygen = ProgramSearch.helper("age-keygen")
    else {
      throw KeyGateError(
        .ageMissing, "Secrets need the `age` program, which is not installed.",
        hint: "Install the package `age`, for example with `sudo apt install age`.")
    }
    self.age = age
    self.keygen = keygen
    self.limit = limit
  }

  func newIdentity() throws -> VaultIdentity {
    VaultIdentity(text: try output(of: Subprocess(keygen)))
  }

  func recipient(of identity: VaultIdentity) throws -> String {
    var process = Subprocess(keygen, ["-y"])
    process.input = identity.text
    return try output(of: process).unprotectedText.trimmed
  }

  func encrypt(_ plaintext: SecretBytes, to recipients: [String]) throws -> SecretBytes {
    var process = Subprocess(age, ["--encrypt", "-R", "/dev/fd/3"])
    process.input = plaintext
    process.sideInput = recipients.joined(separator: "\n")
    process.outputLimit = VaultContents.fileLimit
    return try output(of: process)
  }

  func decrypt(_ file: PrivateFile, with identity: VaultIdentity) throws -> SecretBytes {
    var process = Subprocess(age, ["--decrypt", "-i", "-", file.path])
    process.input = identity.text
    process.outputLimit = VaultContents.fileLimit
    let result = try run(process)
    guard result.succeeded else {
      let (key, advice) =
        identity.isFromRecoveryFile
        ? ("recovery key", "Check that it is this vault's newest one, copied exactly.")
        : ("key", "Try another key, or the recovery key with `keygate secret recover FILE`.")
      throw KeyGateError(
        .storeUnreadable,
        "\(file.path) did not open with this \(key), and was left as it is (\(result.complaint)).",
        hint: "\(advice) If the vault is damaged, restore it from a backup.")
    }
    return result.output
  }

  private func run(_ process: Subprocess) throws -> Subprocess.Result {
    do { return try process.run(within: limit) } catch let error as SystemError
      where error.code == ETIMEDOUT
    {
      throw KeyGateError(
        .systemFailure,
        "age did not answer for \(limit.timeout.shortText), and nothing was changed.",
        hint: "Check that `age --version` runs, or allow longer with --timeout.")
    }
  }

  private func output(of process: Subprocess) throws -> SecretBytes {
    let result = try run(process)
    guard result.succeeded else {
      throw KeyGateError(
        .systemFailure, "age failed, and nothing was changed (\(result.complaint)).",
        hint: "Check that `age --version` is 1.1 or later.")
    }
    return result.output
  }
}
