import Glibc
import KeyGateDesktop
import KeyGateOS
import KeyGateOpenSSH
import KeyGateProcess
import KeyGateProof

/// The program that asks the SSH agent, as the kernel shows it.
struct ClientProgram {
  let id: pid_t
  let name: String
  /// Whether it sees the same files as this process. One in a container or a sandbox does not, and
  /// its arguments, variables and folder are then of no use.
  private let sharesFiles: Bool
  /// Whether it is an ssh that has logged in. Such an ssh connects only on behalf of its server, even
  /// if it does not say so, as it does not for `-R`.
  private let speaksForServer: Bool

  init(_ id: pid_t) {
    self.id = id
    name = ProcessStatus(of: id)?.name ?? ""
    speaksForServer = name == "ssh" && SSHSessions.hasLoggedIn(id)
    let mounts = ["\(id)", "self"].map { SSHSessions.status(of: "/proc/\($0)/ns/mnt")?.st_ino }
    sharesFiles = mounts[0] != nil && mounts[0] == mounts[1]
  }

  /// Any other program might be passing on a server's request, with nothing to show it.
  var isOpenSSH: Bool { ["ssh", "ssh-keygen"].contains(name) }

  /// Whether its connection with these bindings is a server's.
  func forwards(on path: [HostBinding]) -> Bool {
    speaksForServer || path.contains(where: \.isForwarding)
  }

  var sessions: SSHSessions { SSHSessions(.only(id)) }

  var requester: Requester { Requester(process: id, folder: folder ?? []) }

  var folder: [UInt8]? { sharesFiles ? resolvedPath(Array("/proc/\(id)/cwd".utf8)) : nil }

  /// Nil where they cannot be read, as after an ssh has renamed itself for ControlPersist.
  var variables: [String: String]? {
    let all = sharesFiles ? ProcessStatus.environment(of: id) : [:]
    return all["PATH"] == nil ? nil : all.mapValues { String(decoding: $0, as: UTF8.self) }
  }

  /// Nil unless it is an ssh whose arguments can be read. This process must be in its `folder`.
  var sshSettings: SSHSettings? {
    guard name == "ssh", sharesFiles, let bytes = contentsOfSmallFile("/proc/\(id)/cmdline"),
      !bytes.starts(with: "ssh: ".utf8)
    else { return nil }
    let words = bytes.dropLast().split(separator: 0, omittingEmptySubsequences: false)
    return SSHSettings(ofRunning: words.dropFirst().map(Array.init))
  }

  /// Has this process show a PIN dialog on the program's desktop, since the agent may be older than
  /// that. No other thread may be at work.
  func adoptDisplay() {
    guard let variables else { return }
    for name in SessionDisplay.variables {
      if let value = variables[name] { setenv(name, value, 1) }
    }
  }

  /// The contents of the small files that it has open.
  func openFiles(upTo size: Int) -> [[UInt8]] {
    namesInFolder("/proc/\(id)/fd").prefix(32).compactMap {
      regularFile(at: "/proc/\(id)/fd/\($0)", limit: size)
    }
  }
}
