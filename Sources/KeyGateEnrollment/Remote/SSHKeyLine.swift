import FoundationEssentials
import KeyGateMonitor
import KeyGateOS
import KeyGateOpenSSH
import KeyGateProof
import KeyGateRemote
import KeyGateStore

/// One public key as `authorized_keys` writes it: perhaps options, then its type, itself and a name.
package struct SSHKeyLine: Sendable {
  private static let sizeLimit = 1 << 20
  private static let handleOption = "keygate-handle="
  private static let policyOptions: [Policy: String] = [
    .verify: "verify-required", .fingerprint: "keygate-fingerprint",
  ]

  package let credential: Credential
  package let policy: Policy
  package let name: String

  package init(_ key: KeyRecord) {
    credential = key.credential
    policy = key.policy
    name = key.name
  }

  /// Every key of a file. `path` is for messages.
  package static func all(in bytes: [UInt8], path: String) throws -> [SSHKeyLine] {
    func refusal(_ cause: String, _ hint: String) -> KeyGateError {
      KeyGateError(.invalidInput, "\(path) \(cause). Nothing was imported.", hint: hint)
    }
    guard bytes.count <= sizeLimit else { throw refusal("is over 1 MiB", "Name a .pub file.") }
    guard !bytes.contains(0) else { throw refusal("is not UTF-8 text", "Save it as UTF-8.") }
    let lines = zip(1..., textLines(of: bytes).map(\.trimmed)).filter {
      !$1.isEmpty && $1.first != "#"
    }
    guard let first = lines.first?.1 else { throw refusal("holds no key", "Name a .pub file.") }
    guard !first.hasPrefix("-----BEGIN") else {
      throw refusal(
        "is not an OpenSSH public key", "If it is a private key, name the .pub file beside it.")
    }
    return try lines.map { number, line in
      do { return try SSHKeyLine(parsing: line) } catch let fault as Fault {
        throw refusal("has \(fault.what) on line \(number)", fault.hint)
      }
    }
  }

  package var text: String {
    let handle = "\(Self.handleOption)\"\(credential.id.base64EncodedString())\""
    let options = [credential.isForKeyGate ? handle : nil, Self.policyOptions[policy]]
    let words = [
      options.compactMap { $0 }.joined(separator: ","), credential.sshType,
      Data(credential.sshKey).base64EncodedString(), name.escaped,
    ]
    return words.filter { !$0.isEmpty }.joined(separator: " ")
  }

  private struct Fault: Error {
    let what: String
    let hint: String

    static let damaged = Fault(
      what: "no public key, or a damaged one,",
      hint: "Copy it again, whole and on one line. `ssh-keygen -i` converts other formats.")
  }

  private init(parsing line: String) throws {
    let words = line.split(whereSeparator: \.isWhitespace).map(String.init)
    // A key starts with the length of its type, which is under 256.
    guard let index = words.dropFirst().firstIndex(where: { $0.hasPrefix("AAAA") }),
      let key = Data(base64Encoded: words[index]).map(Array.init)
    else { throw Fault.damaged }
    var reader = SSHReader(key)
    guard let type = try? reader.text() else { throw Fault.damaged }
    try Self.check(type: type)

    var handle: Data?
    var policy = Policy.touch
    for option in words[..<(index - 1)].joined(separator: " ").split(separator: ",") {
      if option.lowercased().hasPrefix(Self.handleOption) {
        handle = Data(
          base64Encoded: option.dropFirst(Self.handleOption.count).filter { $0 != "\"" })
      } else {
        policy = max(policy, try Self.policy(of: option.lowercased()))
      }
    }
    guard let credential = try? Credential(sshKey: key, id: handle),
      credential.isForKeyGate == (handle != nil)
    else { throw Fault.damaged }
    self.credential = credential
    self.policy = policy
    name = words[(index + 1)...].joined(separator: " ")
    guard !credential.isForKeyGate || RemoteCredential(onServer: record(named: "", at: 0)).isSound
    else { throw Fault.damaged }
  }

  func record(named name: String, policy least: Policy = .touch, at time: Int64) -> KeyRecord {
    KeyRecord(
      name: name, credential: credential, policy: max(policy, least),
      model: KeyRecord.importedRemoteModel, enrolledAt: time)
  }

  private static func check(type: String) throws(Fault) {
    guard type.hasPrefix("sk-") else {
      throw Fault(
        what:
          "a software key (\(type.shortened(to: 40))), which any program can use with no touch,",
        hint: "Make one on a security key with `ssh-keygen -t ed25519-sk` or `-t ecdsa-sk`.")
    }
    guard !type.hasSuffix("-cert-v01@openssh.com") else {
      throw Fault(what: "a certificate", hint: "Name the key's own .pub file.")
    }
  }

  private static func policy(of option: String) throws(Fault) -> Policy {
    if let policy = policyOptions.first(where: { $0.value == option })?.key { return policy }
    guard option != "no-touch-required" else {
      throw Fault(
        what: "a key that signs with no touch", hint: "Make one without `-O no-touch-required`.")
    }
    throw Fault(
      what: "the option \(option.quoted), which KeyGate would not enforce,",
      hint: "Delete it from this copy of the line.")
  }
}
