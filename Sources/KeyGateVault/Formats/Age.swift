import Glibc
import KeyGateOS
import KeyGateProcess
import KeyGateProof

/// The `age` program, or else `rage`, which does all of the vault's encryption. Identities,
/// recipients and plaintext reach it through pipes.
package struct Age {
  private let age: [UInt8]
  private let keygen: [UInt8]
  private let limit: WaitLimit

  /// The paths of the program and of its key generator. Nil if neither kind is installed.
  package static var programs: (age: [UInt8], keygen: [UInt8])? {
    for name in ["age", "rage"] {
      if let age = ProgramSearch.helper(name), let keygen = ProgramSearch.helper("\(name)-keygen") {
        return (age, keygen)
      }
    }
    return nil
  }

  package init(_ limit: WaitLimit) throws {
    guard let (age, keygen) = Self.programs else {
      throw KeyGateError(
        .ageMissing, "Secrets need the `age` program, which is not installed.",
        hint: "Install the package `age`, for example with `sudo apt install age`.")
    }
    self.age = age
    self.keygen = keygen
    self.limit = limit
  }

  package func newIdentity() throws -> VaultIdentity {
    VaultIdentity(text: try output(of: Subprocess(keygen)))
  }

  package func recipient(of identity: VaultIdentity) throws -> String {
    var process = Subprocess(keygen, ["-y"])
    process.input = identity.text
    return try output(of: process).unprotectedText.trimmed
  }

  /// Throws unless the program decrypts what it has encrypted, to a throw-away identity.
  package func checkRoundTrip() throws {
    let identity = try newIdentity()
    _ = try decrypt(encrypt(SecretBytes(), to: recipient(of: identity)), with: identity)
  }

  /// For a few bytes.
  package func encrypt(_ plaintext: SecretBytes, to recipient: String) throws -> SecretBytes {
    var process = Subprocess(age, ["--encrypt", "-R", "/dev/fd/3"])
    process.sideInput = recipient
    process.input = plaintext
    return try output(of: process)
  }

  /// The reverse.
  package func decrypt(_ encrypted: SecretBytes, with identity: VaultIdentity) throws -> SecretBytes
  {
    let file = try Descriptor.inMemory(named: "keygate-age")
    try encrypted.withUnsafeBytes { try writeAll($0, to: file.raw) }
    return try decrypt(file, at: "A file in memory", with: identity)
  }

  /// Returns the digest of what it encrypted.
  func encrypt(_ plaintext: VaultText, to recipients: [String], into file: Descriptor) throws
    -> SecretBytes
  {
    let digest = try Digest()
    var blocks = plaintext
    var process = Subprocess(age, ["--encrypt", "-R", "/dev/fd/3"])
    process.sideInput = recipients.joined(separator: "\n")
    process.moreInput = {
      let block = blocks.next()
      try block?.withUnsafeBytes(digest.add)
      return block
    }
    process.onOutput = { try writeAll($0, to: file.raw) }
    _ = try output(of: process)
    return try digest.finish()
  }

  package func decrypt(_ file: Descriptor, at path: String, with identity: VaultIdentity) throws
    -> SecretBytes
  {
    var process = decryption(of: file, with: identity)
    process.expectedOutput = min(try file.status().st_size, VaultContents.fileLimit) + 4096
    return try plaintext(of: process, at: path, with: identity)
  }

  /// The digest of what the file decrypts to.
  func digest(of file: PrivateFile, with identity: VaultIdentity) throws -> SecretBytes {
    guard let descriptor = try file.open() else { throw SystemError(ENOENT) }
    let digest = try Digest()
    var process = decryption(of: descriptor, with: identity)
    process.onOutput = digest.add
    _ = try plaintext(of: process, at: file.path, with: identity)
    return try digest.finish()
  }

  /// age gets the file that was checked, whatever its name stands for by now.
  private func decryption(of file: Descriptor, with identity: VaultIdentity) -> Subprocess {
    var process = Subprocess(age, ["--decrypt", "-i", "-", "/dev/fd/3"])
    process.input = identity.text
    process.sideFile = file
    process.outputLimit = VaultContents.fileLimit
    return process
  }

  private func plaintext(of process: Subprocess, at path: String, with identity: VaultIdentity)
    throws -> SecretBytes
  {
    let result = try run(process)
    guard result.succeeded else {
      let (key, advice) =
        identity.isFromRecoveryFile
        ? ("recovery key", "Check that it is this vault's newest one, copied exactly.")
        : ("key", "Try another key, or the recovery key with `keygate secret recover FILE`.")
      throw KeyGateError(
        .storeUnreadable,
        "\(path) did not open with this \(key), and was left as it is (\(result.complaint)).",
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
