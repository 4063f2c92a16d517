import FoundationEssentials
import Glibc
import KeyGateOS
import KeyGateProcess
import KeyGateProof

/// The SSH agent's files, which end at logout and outlast a restart. None holds anything secret.
struct AgentFolder {
  private static let forwardingPrefix = "forwarded-"

  let folder: PrivateFolder

  init(in runtime: PrivateFolder) { folder = PrivateFolder(path: "\(runtime.path)/ssh-agent") }

  /// The socket of the agent that the person had at their last `eval`, for a program that does not say.
  var ordinaryAgent: String? {
    (try? ordinaryAgentFile.read(limit: 4096)).map { String(decoding: $0, as: UTF8.self) }
  }

  func noteOrdinaryAgent(_ path: String) throws {
    guard path != ordinaryAgent else { return }
    try folder.locked(within: WaitLimit(timeout: .seconds(5))) {
      try Array(path.utf8).withUnsafeBytes { try ordinaryAgentFile.replace(with: $0) }
    }
  }

  /// Once `ssh-add` has added or removed a key, only what it says counts. Otherwise the key would
  /// come back without its constraints, from its file or the ordinary agent.
  func withdraw(_ credential: Credential) throws {
    _ = try mark(of: credential).openForWriting(O_WRONLY)
  }

  func isWithdrawn(_ credential: Credential) throws -> Bool {
    try mark(of: credential).open() != nil
  }

  /// A folder for the requests that one ssh forwards. Those of an ssh that has ended are deleted.
  func forwardingFolder(of ssh: pid_t) -> String {
    func name(_ process: pid_t) -> String {
      "\(Self.forwardingPrefix)\(process)-\(ProcessStatus(of: process)?.startTime ?? 0)"
    }
    for old in namesInFolder(folder.path) where old.hasPrefix(Self.forwardingPrefix) {
      let process = pid_t(old.dropFirst(Self.forwardingPrefix.count).prefix { $0 != "-" })
      if process.map(name) != old {
        try? FileManager.default.removeItem(atPath: "\(folder.path)/\(old)")
      }
    }
    return "\(folder.path)/\(name(ssh))"
  }

  func remove() { try? FileManager.default.removeItem(atPath: folder.path) }

  private var ordinaryAgentFile: PrivateFile { PrivateFile(folder: folder, name: "ordinary-agent") }

  private func mark(of credential: Credential) throws -> PrivateFile {
    PrivateFile(folder: folder, name: "withdrawn-\(try credential.sshKeyID)")
  }
}
