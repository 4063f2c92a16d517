import Glibc
import KeyGateOS
import KeyGateProof

extension U2FFile {
  /// Reads the file at `path`. `owner` is the account that root imports for.
  package init(at path: String, for owner: Account?, timeout: Duration? = nil) throws {
    func refusal(_ cause: String, _ hint: String) -> KeyGateError {
      KeyGateError(.invalidInput, "\(path) was not imported: \(cause).", hint: hint)
    }
    let bytes: [UInt8]
    do {
      // Root may be reading in a user's folder, where a link or a FIFO could be waiting for it.
      let guarded = owner == nil ? 0 : O_NOFOLLOW
      let file = try Descriptor(open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK | guarded))
      defer { withExtendedLifetime(file) {} }
      if let owner {
        let status = try file.status()
        guard status.st_mode & S_IFMT == S_IFREG else { throw SystemError(ELOOP) }
        guard [0, owner.id].contains(status.st_uid), status.st_mode & 0o022 == 0 else {
          throw refusal(
            "someone other than root and \(owner.name.quoted) can change it",
            "Check its contents, give it to one of them, and run `chmod go-w` on it.")
        }
      }
      bytes = try SecretBytes(
        reading: file.raw, named: path, limit: Self.sizeLimit, timeout: timeout
      )
      .withUnsafeBytes(Array.init)
    } catch let error as KeyGateError where error.code == .limitExceeded {
      throw refusal("it is larger than 1 MiB", "Import a file with just this user's line.")
    } catch let error as SystemError {
      throw switch error.code {
      case ELOOP: refusal("it is not a plain file", "Name the file itself, not a link or a pipe.")
      default: refusal(error.text, "Name the file that pam_u2f's `authfile` option points to.")
      }
    }
    guard !bytes.contains(0) else { throw refusal("it is not UTF-8 text", "Save it as UTF-8.") }
    guard !bytes.starts(with: "-----BEGIN".utf8) else {
      throw refusal("it is in pam_u2f's `sshformat`", "Enrol the key again with `keygate enroll`.")
    }
    self.init(bytes)
  }

  /// pam_u2f's own default.
  package static var defaultOrigin: String {
    var name = [CChar](repeating: 0, count: 256)
    gethostname(&name, name.count - 1)
    return "pam://" + name.withUnsafeBufferPointer { String(cString: $0.baseAddress!) }
  }
}
