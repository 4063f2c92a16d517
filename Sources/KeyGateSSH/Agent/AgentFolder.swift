import FoundationEssentials
import Glibc
import KeyGateOS
import KeyGateProcess
import KeyGateProof

/// The SSH agent's files, which end at logout and outlast a restart. None holds anything secret.
struct AgentFolder {
  private static let processPrefix = "process-"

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

  /// A folder for the requests that one ssh forwards.
  func forwardingFolder(of ssh: pid_t) -> String {
    removeWhatProcessesLeft()
    return "\(folder.path)/\(Self.name(for: ssh))"
  }

  /// For the connection that this process is about to make.
  func announce(_ relay: Relay) throws {
    removeWhatProcessesLeft()
    let file = try relayFile(of: getpid()).openForWriting(O_WRONLY | O_TRUNC)
    try relay.json().withUnsafeBytes { try writeAll($0, to: file.raw) }
  }

  func relay(announcedBy process: pid_t) throws -> Relay? {
    try relayFile(of: process).read(limit: 1 << 16).map {
      try JSONDecoder().decode(Relay.self, from: Data($0))
    }
  }

  func remove() { try? FileManager.default.removeItem(atPath: folder.path) }

  private var ordinaryAgentFile: PrivateFile { PrivateFile(folder: folder, name: "ordinary-agent") }

  private func relayFile(of process: pid_t) -> PrivateFile {
    PrivateFile(folder: folder, name: Self.name(for: process) + "-relay.json")
  }

  /// No later process with the same id has the same name.
  private static func name(for process: pid_t) -> String {
    "\(processPrefix)\(process)-\(ProcessStatus(of: process)?.startTime ?? 0)"
  }

  private func removeWhatProcessesLeft() {
    for old in namesInFolder(folder.path) where old.hasPrefix(Self.processPrefix) {
      let process = pid_t(old.dropFirst(Self.processPrefix.count).prefix { $0 != "-" }) ?? 0
      guard !old.hasPrefix(Self.name(for: process)) else { continue }
      try? FileManager.default.removeItem(atPath: "\(folder.path)/\(old)")
    }
  }

  private func mark(of credential: Credential) throws -> PrivateFile {
    PrivateFile(folder: folder, name: "withdrawn-\(try credential.sshKeyID)")
  }
}
